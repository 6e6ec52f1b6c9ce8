#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "code/unwind_rule.h"
#include "unwind/instruction.h"

namespace hotline::arch {

// Executes instructions symbolically. Each register and stack slot holds an expression in terms of
// the registers at the start of the execution.
class FrameState {
 public:
  using Value = UnwindRule::Value;

  FrameState();
  // At a function's first instruction, with its return address where a call leaves it.
  static FrameState on_entry();

  void run(const Instruction& instruction);
  // Joins two paths, keeping only what is true on both. Returns whether this state has changed.
  bool merge(const FrameState& other);

  Value get(uint8_t number) const;
  Value stack_top() const { return registers_[stack_pointer]; }

  // The unwind rule at the current instruction. Execution must have begun with on_entry().
  std::optional<UnwindRule> rule_back_to_entry(unsigned preferred) const;
  // At a return, after on_entry(): whether it is certain not to use the original return address.
  bool returns_elsewhere() const;
  // After on_entry(), if the code has aligned the stack: where it saved the old stack pointer.
  struct SavedStackPointer {
    int32_t slot = 0;   // From the aligned stack pointer.
    int32_t value = 0;  // From the stack pointer on entry.
  };
  std::optional<SavedStackPointer> saved_stack_pointer() const;
  // At a return: the unwind rule for the instruction at which execution began.
  std::optional<UnwindRule> rule_for_start() const;

 private:
  struct Slot {
    Value address;
    Value content;

    bool operator==(const Slot&) const = default;
  };

  Value read(Value address) const;
  void write(Value address, Value content);
  void set(uint8_t number, Value value);
  void move_stack();
  void forget_below_stack();
  Value return_address() const;

  Value from_register(uint8_t number, Value wanted) const;
  Value by_register(Value wanted) const;
  Value find_initial(uint8_t number) const;
  bool find_cfa(UnwindRule& rule, unsigned preferred) const;

  std::array<Value, register_count> registers_;
  std::vector<Slot> slots_;
};

}  // namespace hotline::arch
