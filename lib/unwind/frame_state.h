#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "code/unwind_rule.h"
#include "unwind/instruction.h"

namespace hotline::arch {

// Runs instructions on symbols: each register and stack slot holds a value in terms of the
// registers as they were when the run began.
class FrameState {
 public:
  using Value = UnwindRule::Value;

  FrameState();
  // At a function's first instruction, with its return address where a call leaves it.
  static FrameState on_entry();

  void run(const Instruction& instruction);
  // Keeps what also holds in `other`, and says whether that lost anything.
  bool merge(const FrameState& other);

  Value get(uint8_t number) const;
  Value stack_top() const { return registers_[stack_pointer]; }

  // For a run that began on_entry(): the rule here.
  std::optional<UnwindRule> rule_back_to_entry(unsigned preferred) const;
  // For such a run at a return: whether it is sure to take something else for its return address.
  bool returns_elsewhere() const;
  // For such a run that has aligned the stack: where on it the old stack pointer is saved.
  struct SavedStackPointer {
    int32_t slot = 0;   // From the aligned stack pointer.
    int32_t value = 0;  // From the stack pointer on entry.
  };
  std::optional<SavedStackPointer> saved_stack_pointer() const;
  // For a run that has come to a return: the rule where it began.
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
