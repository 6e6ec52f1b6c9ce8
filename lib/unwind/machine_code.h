#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "base/registers.h"
#include "code/unwind_rule.h"

// Derives unwind rules from machine code, for functions without call frame information (CFI). The
// parts that depend on the processor are in x86_64/ and aarch64/.
namespace hotline::arch {

// The register of a call's integer argument, counted from 0 to 5.
uint8_t argument_register(size_t index);

// Enough bytes to hold any call instruction.
inline constexpr size_t longest_call = 8;
bool ends_with_call(Bytes code);

// Whether this is a new thread just out of clone(), going by the `clone_tail` bytes before its pc.
inline constexpr size_t clone_tail = 10;
bool is_fresh_from_clone(Bytes code_before, const Registers& registers);

// The rule for the kernel's signal trampoline, on processors where it has no CFI. Returns nothing
// unless `offset` is in the trampoline or in the instruction before it.
std::optional<UnwindRule> rule_in_signal_trampoline(Bytes code, size_t offset);

// A rule that applies from `offset` up to the offset of the next DerivedRule.
struct DerivedRule {
  uint32_t offset = 0;
  std::optional<UnwindRule> rule;
};

// Follows every path from a function's first instruction, keeping track of where the return
// address and the caller's registers go. The rules use `preferred`, the frame pointer or the stack
// pointer, wherever both would do.
std::vector<DerivedRule> rules_from_entry(Bytes function, unsigned preferred);

// Follows one path from `offset` to a return, and sees where the return address and the caller's
// registers are restored from. This needs no symbol, and works in the cases of a switch.
// `after_call` says that `offset` is a return address.
std::optional<UnwindRule> rule_from_return(Bytes code, size_t offset, bool after_call);

// The frame of a function that aligns its stack pointer, and then saves the old one on the stack.
// The place of that slot follows from the value in it, so it can be found from anywhere below.
struct AlignedFrame {
  uint32_t alignment = 0;
  int64_t before_aligning = 0;  // The stack pointer before aligning, minus the saved one.
  int64_t slot = 0;             // Its address, minus the aligned stack pointer.
  int32_t cfa_addend = 0;       // The CFA, minus the saved stack pointer.

  // The nearest place at or above `sp` that the slot can have.
  uint64_t slot_above(uint64_t sp) const { return sp + ((slot - sp) & (alignment - 1)); }
  // Where the function would have saved this stack pointer.
  uint64_t slot_for(uint64_t saved) const {
    return ((saved + before_aligning) & -uint64_t{alignment}) + slot;
  }
};

// Returns nothing unless the function's prologue makes such a frame.
std::optional<AlignedFrame> aligned_frame_of(Bytes function);

// The rule for a function that has set up its frame pointer. Null on processors where the frame
// pointer does not give the caller's stack pointer.
const UnwindRule* frame_pointer_rule();

}  // namespace hotline::arch
