#include "runtimes/cpython/native_outline.h"

#include <algorithm>

#include "profile/known_libraries.h"
#include "runtimes/cpython/python_image.h"

namespace hotline {
namespace {

bool is_compiled_bytecode(const StackFrame& frame) {
  return frame.call->jit && frame.call->language == Language::Python;
}

bool is_overhead_marker(const StackFrame& frame) {
  return frame.call->language == Language::Marker;
}

void take_machine_state(NativeOutline::Loop& loop, const UnwoundSample& sample, Address sp) {
  const std::vector<NativeFrame>& walk = sample.walk.frames;
  const Registers& sampled = sample.sample().registers;
  // The stack pointer does not rise along a walk that passes a signal stack.
  const auto machine = std::ranges::find(walk, sp, [](auto& frame) { return frame.stack.start; });
  loop.machine = machine != walk.end() ? &*machine : &walk.front();
  loop.is_calling = loop.machine != &walk.front();
  loop.slots = slice(sample.stack, loop.stack.start - sampled.sp(), loop.stack.size());
  loop.registers = {};
  for (unsigned number = 0; number < arch::register_count && !loop.is_calling; ++number) {
    loop.registers[number] = sampled.get(number).value_or(0);
  }
  for (size_t index = 0; index < arch::callee_saved.size(); ++index) {
    loop.registers[arch::callee_saved[index]] = loop.machine->preserved[index];
  }
  loop.registers[arch::stack_pointer] = sp.value();
}

}  // namespace

bool NativeOutline::Loop::holds_in_register(Address value) const {
  return value && std::ranges::count(registers, value.value()) > 0;
}

bool NativeOutline::Loop::holds(Address value) const {
  if (!value) return false;
  for (size_t offset = 0; offset < slots.size(); offset += sizeof value) {
    if (load<Address>(slots, offset) == value) return true;
  }
  return holds_in_register(value);
}

std::vector<Address> NativeOutline::Loop::words() const {
  std::vector<Address> words(registers.begin(), registers.end());
  for (size_t offset = 0; offset < slots.size(); offset += sizeof(Address)) {
    words.push_back(load<Address>(slots, offset).value_or(Address()));
  }
  return words;
}

NativeOutline::NativeOutline(const UnwoundSample& sample, const CallStack& stack,
                             AddressRange interpreter_code)
    : frames_(stack.frames),
      sp_(sample.sample().registers.sp()),
      stack_(sample.stack),
      is_truncated_(stack.truncated),
      interpreter_code_(interpreter_code) {
  for (size_t index = 0; index < frames_.size(); ++index) {
    const StackFrame& frame = frames_[index];
    const bool is_inlined = !loops_.empty() && loops_.back().stack.contains(frame.stack.start);
    if (!frame.stack.end || is_inlined || is_external(index)) continue;
    if (is_evaluation_loop(frame.call->symbol)) {
      loops_.push_back({.frame = index, .stack = frame.stack});
    } else if (!loops_.empty() &&
               (is_opcode_function(frame.call->symbol) || is_compiled_bytecode(frame))) {
      loops_.back().is_compiled = is_compiled_bytecode(frame);
      loops_.back().stack.start = frame.stack.start;
    } else {
      continue;
    }
    take_machine_state(loops_.back(), sample, frame.stack.start);
  }
}

bool NativeOutline::is_external(size_t frame) const {
  const StackFrame& at = frames_[frame];
  return !is_compiled_bytecode(at) && !is_overhead_marker(at) &&
         (!at.call->internal || !interpreter_code_.contains(at.pc));
}

std::optional<size_t> NativeOutline::depth_of(Address address) const {
  const auto holder = std::ranges::find_if(
      frames_, [&](const StackFrame& frame) { return frame.pc && frame.stack.start <= address; });
  if (holder == frames_.end()) return std::nullopt;
  if (holder->stack.contains(address)) return holder - frames_.begin() + 1;
  return holder == frames_.begin() ? std::optional<size_t>(0) : std::nullopt;
}

size_t NativeOutline::first_external(size_t from, size_t to) const {
  while (from < to && !is_external(from)) ++from;
  return from;
}

bool NativeOutline::has_external(size_t from, size_t to) const {
  return first_external(from, to) < to;
}

bool NativeOutline::is_interpreting(size_t from) const {
  size_t end = size();
  while (end > from && is_c_library(frames_[end - 1].call->module)) --end;
  return end > from && !has_external(from, end);
}

Address NativeOutline::caller_of_external_code() const {
  if (loops_.empty() || is_interpreting(loops_.back().frame)) return {};
  const size_t frame = first_external(loops_.back().frame, size());
  return frame < size() ? frames_[frame].stack.end : Address();
}

bool NativeOutline::has_overhead_marker(size_t from) const {
  return std::ranges::any_of(frames_.subspan(from), is_overhead_marker);
}

bool NativeOutline::is_thrown_through_generators(size_t loop) const {
  const auto between =
      frames_.first(loops_[loop].frame).subspan(loop > 0 ? loops_[loop - 1].frame : 0);
  return std::ranges::count_if(
             between, [](auto& frame) { return frame.call->symbol.starts_with("_gen_throw"); }) > 1;
}

std::string_view NativeOutline::callee_of(size_t loop) const {
  for (const StackFrame& frame : frames_.subspan(loops_[loop].frame)) {
    if (!frame.call->internal) return frame.call->name;
  }
  return {};
}

// Empty for a frame that is inlined, or has not saved it.
AddressRange NativeOutline::return_address_of(size_t frame) const {
  constexpr uint64_t farthest = 1024;
  const AddressRange stack = frames_[frame].stack;
  if (stack == frames_[frame - 1].stack) return {};
  for (uint64_t below = sizeof(Address); below <= std::min(stack.size(), farthest);
       below += sizeof(Address)) {
    const Address slot = stack.end - below;
    if (load<Address>(stack_, slot - sp_) == frames_[frame - 1].pc + 1)
      return {slot, slot + sizeof(Address)};
  }
  return {};
}

std::string NativeOutline::suspended_bytes(size_t loop, Address start, Bytes copy) const {
  constexpr uint64_t saved_by_callee = (arch::callee_saved.size() + 1) * sizeof(uint64_t);
  const auto bytes_of_range = [&](AddressRange range) {
    return text_of(slice(copy, range.start - start, range.size()));
  };
  const size_t next = loop + 1 < loops_.size() ? loops_[loop + 1].frame : size();
  size_t index = first_external(loops_[loop].frame + 1, next);
  if (index == next) return std::string(bytes_of_range(loops_[loop].stack));

  const AddressRange external = frames_[index].stack;
  std::string bytes(bytes_of_range(
      {std::max(external.start, external.end - saved_by_callee), loops_[loop].stack.end}));
  for (; frames_[index].call->internal && index + 1 < next; ++index) {
    bytes += bytes_of_range(return_address_of(index + 1));
  }
  return bytes;
}

}  // namespace hotline
