#include "sampling/interpreter/interpreter_threads.h"

#include <array>

namespace hotline {
namespace {

AddressRange read_pthread_stack(const TargetMemory& target, Address pthread) {
  std::array<std::byte, 2048> descriptor{};  // glibc has the stack at 1,680, musl much earlier.
  return stack_of_pthread(pthread, Bytes(descriptor).first(target.read_some(pthread, descriptor)));
}

}  // namespace

// glibc and musl put the descriptor near the top of the thread's stack, and in it that block's
// address followed by its size. The place varies with version and architecture, so we look for the
// pair that describes a block around the descriptor.
AddressRange stack_of_pthread(Address pthread, Bytes descriptor) {
  constexpr uint64_t least_below = 8 << 10;  // No thread can run on less.
  constexpr uint64_t most_above = 1 << 20;   // Thread-local variables may lie there.

  ByteReader words(descriptor);
  auto start = words.read<uint64_t>();
  for (auto size = words.read<uint64_t>(); words.ok(); size = words.read<uint64_t>()) {
    const AddressRange block{Address(start), Address(start + size)};
    if (size < start && block.contains(pthread) && pthread - block.start >= least_below &&
        block.end - pthread <= most_above) {
      return {block.start, pthread};
    }
    start = size;
  }
  return {};
}

std::vector<InterpreterThread> list_interpreter_threads(
    InterpreterMemory& memory, const InterpreterLayout& layout,
    const std::vector<InterpreterThread>& known) {
  HashMap<Address, const InterpreterThread*> by_state;
  for (const InterpreterThread& thread : known) by_state[thread.state] = &thread;

  std::vector<InterpreterThread> threads;
  int budget = max_interpreter_threads;
  for (uint64_t interpreter = interpreter_pointer(&memory, layout.interpreters, 0);
       interpreter != 0 && budget-- > 0;
       interpreter = interpreter_pointer(&memory, interpreter, layout.interpreter_next)) {
    for (uint64_t state = interpreter_pointer(&memory, interpreter, layout.interpreter_threads);
         state != 0 && budget-- > 0;
         state = interpreter_pointer(&memory, state, layout.thread_next)) {
      const Address pthread(interpreter_pointer(&memory, state, layout.thread_pthread));
      if (!pthread) continue;
      const auto old = by_state.find(Address(state));
      const bool same = old != by_state.end() && old->second->pthread == pthread;
      threads.push_back({Address(state), pthread,
                         same ? old->second->stack : read_pthread_stack(memory.target(), pthread)});
    }
  }
  return threads;
}

}  // namespace hotline
