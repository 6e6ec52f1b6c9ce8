#include "unwind/descent.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "unwind/instruction.h"
#include "unwind/stack_copy.h"

namespace hotline {
namespace {

constexpr size_t word_size = sizeof(uint64_t);

// A word of the stack that may be the return address of a call in progress.
struct ReturnSlot {
  Address pc;           // Inside the call instruction.
  Address sp;           // Of the function that made the call.
  Address frame_end;    // Where that function's frame would end.
  Address function;     // Its first instruction.
  bool is_new = false;  // It has been written since the earlier sample.
};

Registers registers_at(Address pc, Address sp) {
  Registers registers;
  registers.set(arch::program_counter, pc.value());
  registers.set(arch::stack_pointer, sp.value());
  return registers;
}

// Zero if it is not known.
Address function_around(const Process& process, Address pc) {
  const CodeRegion* region = process.code.find(pc);
  if (region == nullptr || !region->image) return {};
  const auto function = region->image->function_at(region->to_image(pc));
  return function ? region->from_image(function->range.start) : Address();
}

// The target of the call that ends at `pc`, if the instruction itself names it.
std::optional<Address> direct_target(const Process& process, Address pc) {
  constexpr size_t direct_call_length = 5;
  const Address next = pc + 1;
  const CodeRegion* region = process.code.find(pc);
  if (region == nullptr) return std::nullopt;
  const auto call =
      arch::decode_instruction(read_code(process, *region, {next - direct_call_length, next}));
  if (!call || call->flow != arch::Instruction::Flow::Call || call->length != direct_call_length ||
      call->distance == 0) {
    return std::nullopt;
  }
  return next + static_cast<uint64_t>(int64_t{call->distance});
}

std::vector<ReturnSlot> find_return_slots(Unwinder& unwinder, const Process& process,
                                          StackView stack, const StackCopy& earlier) {
  std::vector<ReturnSlot> slots;
  for (size_t at = 0; at + word_size <= stack.bytes.size(); at += word_size) {
    const uint64_t word = *load<uint64_t>(stack.bytes, at);
    const Address pc = Address(word) - 1;
    const CodeRegion* region = word != 0 ? process.code.find(pc) : nullptr;
    if (region == nullptr ||
        !arch::ends_with_call(read_code(process, *region, {pc + 1 - arch::longest_call, pc + 1}))) {
      continue;
    }
    const Address sp = stack.start + at + word_size;
    const Address frame_end =
        unwinder.walk(process, registers_at(pc, sp), stack.bytes.subspan(at + word_size))
            .frames.front()
            .stack.end;
    const Address function = frame_end ? function_around(process, pc) : Address();
    if (function)
      slots.push_back({pc, sp, frame_end, function, earlier.word_at(sp - word_size) != word});
  }
  return slots;
}

// The call that is in progress in the function that `caller` has called. `earlier_callee` is what
// the same call led to in the earlier sample, or zero.
const ReturnSlot* next_call(const Process& process, std::span<const ReturnSlot> slots,
                            const ReturnSlot& caller, Address earlier_callee) {
  const auto in_function = [&](Address function) -> const ReturnSlot* {
    const auto found = std::ranges::find_if(slots, [&](const ReturnSlot& slot) {
      return slot.frame_end == caller.sp && slot.function == function;
    });
    return found != slots.end() ? &*found : nullptr;
  };
  // A direct call may also lead to its function through a PLT or a tail call.
  if (const auto target = direct_target(process, caller.pc)) {
    const ReturnSlot* const next = in_function(*target);
    return next != nullptr ? next : in_function(earlier_callee);
  }
  // A call through a pointer may have gone elsewhere this time. That leaves a new return address.
  const ReturnSlot* found = in_function(earlier_callee);
  for (const ReturnSlot& slot : slots) {
    if (slot.frame_end != caller.sp || !slot.is_new || slot.function == earlier_callee) continue;
    return nullptr;
  }
  return found;
}

}  // namespace

Registers find_innermost_call(Unwinder& unwinder, const Process& process, StackView stack,
                              const Registers& earlier_registers, Bytes earlier_stack) {
  if (arch::link_register) return {};
  const NativeStack earlier = unwinder.walk(process, earlier_registers, earlier_stack);
  if (earlier.end != NativeStack::End::EntryPoint || earlier.frames.size() < 2) return {};

  // Follows the earlier sample inwards for as long as the calls are the same.
  auto sampled = earlier.frames.rbegin();
  ReturnSlot call{sampled->pc, sampled->stack.start};
  if (StackCopy(stack.start, stack.bytes).word_at(call.sp - word_size) != call.pc.value() + 1)
    return {};
  const std::vector<ReturnSlot> slots =
      find_return_slots(unwinder, process, stack, {earlier_registers.sp(), earlier_stack});
  while (true) {
    const bool is_as_sampled = sampled != earlier.frames.rend() && sampled->pc == call.pc &&
                               sampled->stack.start == call.sp;
    sampled = is_as_sampled ? sampled + 1 : earlier.frames.rend();
    const Address earlier_callee =
        sampled != earlier.frames.rend() ? function_around(process, sampled->pc) : Address();
    const ReturnSlot* const next = next_call(process, slots, call, earlier_callee);
    if (next == nullptr) return registers_at(call.pc, call.sp);
    call = *next;
  }
}

}  // namespace hotline
