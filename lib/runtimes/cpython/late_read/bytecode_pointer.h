#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "access/target_memory.h"
#include "base/address.h"

namespace hotline {

// A value in terms of the machine's state at some instruction: a register plus `addend`, or if
// `slot` is set, the word at [register + slot] plus `addend`.
struct MachineValue {
  uint8_t base = 0;  // By its DWARF number.
  std::optional<int32_t> slot;
  int32_t addend = 0;

  bool operator==(const MachineValue&) const = default;
};

// Where the evaluation loop keeps its place in the bytecode, at one machine instruction.
struct BytecodePointer {
  MachineValue next;  // The address of the bytecode instruction that follows the one in progress.
  // The instruction in progress has finished. It may have been a jump, so the instruction before
  // `next` need not be the one that ran.
  bool is_between_instructions = false;
};

// The machine code from an address on: enough for one instruction, or nothing.
using MachineCode = std::function<std::vector<std::byte>(Address)>;

// The place differs between builds and between the loop's instructions, and other places hold stale
// pointers. So this follows the machine code from `pc` to the loop's next dispatch, which fetches a
// byte or two and then jumps through a table, and sees where the fetched address comes from.
// Some builds fetch a flag there too, so of the results only those count that point at bytecode.
// There are none where the loop moves from one Python frame to another.
// `after_call` says that `pc` is a return address.
std::vector<BytecodePointer> find_bytecode_pointers(const MachineCode& code, Address pc,
                                                    bool after_call);

// Code from CPython's JIT keeps no such pointer. Before each call that may take long, it stores a
// constant in the frame's field at `instruction_field`. This is the last one that is stored before
// `pc`, or zero. Nothing if the code has gone. It knows x86-64 code only.
std::optional<Address> find_stored_bytecode_pointer(const TargetMemory& memory, Address pc,
                                                    int32_t instruction_field);

}  // namespace hotline
