#include "runtimes/cpython/late_read/sampled_instructions.h"

#include "unwind/rule_cache.h"

namespace hotline {
namespace {

constexpr size_t longest_machine_instruction = 16;

Address value_in(const NativeOutline::Loop& loop, const MachineValue& value) {
  const auto offset = [](int32_t amount) { return static_cast<uint64_t>(int64_t{amount}); };
  uint64_t word = loop.registers[value.base];
  if (value.slot) {
    const Address slot = Address(word) + offset(*value.slot);
    word = load<uint64_t>(loop.slots, slot - loop.stack.start).value_or(0);
  }
  return word == 0 ? Address() : Address(word) + offset(value.addend);
}

}  // namespace

std::vector<Address> SampledInstructions::find(const Process& process, const PythonLayout& layout,
                                               const NativeOutline::Loop& loop) {
  if (loop.is_compiled) return {stored_before(loop.machine->pc, process, layout)};
  const CodeRegion* const region = loop.machine->region;
  if (region == nullptr || !region->image) return {};
  const Address pc = loop.machine->pc + (loop.is_calling ? 1 : 0);
  const auto analyse = [&] {
    const MachineCode code = [&](Address at) {
      return read_code(process, *region, {at, at + longest_machine_instruction});
    };
    return find_bytecode_pointers(code, pc, loop.is_calling);
  };

  std::vector<Address> instructions;
  for (const BytecodePointer& pointer :
       pointers_.get({region->image->id(), region->to_image(pc), loop.is_calling}, analyse)) {
    const Address next = value_in(loop, pointer.next);
    if (!next) continue;
    const Address unit = next - next.value() % code_unit_size;  // The argument is one byte on.
    instructions.push_back(pointer.is_between_instructions ? unit : unit - code_unit_size);
  }
  return instructions;
}

// A sample is handled some time after it was taken, and the JIT may have freed the code by then, as
// it does at exit. In that case, use what the code at this address stored when it was last seen.
Address SampledInstructions::stored_before(Address pc, const Process& process,
                                           const PythonLayout& layout) {
  Address& last = last_stored_.get({process.pid, pc}, [] { return Address(); });
  const int32_t field = layout.walk.frame_instruction;
  if (const auto stored = find_stored_bytecode_pointer(process.memory, pc, field)) last = *stored;
  return last;
}

}  // namespace hotline
