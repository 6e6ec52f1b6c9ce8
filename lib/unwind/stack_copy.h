#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/registers.h"
#include "code/unwind_rule.h"

namespace hotline {

// The changes that an unwind rule makes to the registers. They are applied only once the caller has
// been checked, because copying all registers at each frame would double the time of a walk.
class CallerRegisters {
 public:
  Address pc;
  Address sp;

  void restore(unsigned number, uint64_t value) {
    values_[number] = value;
    restored_ |= uint64_t{1} << number;
  }
  void lose(unsigned number) { lost_ |= uint64_t{1} << number; }

  void apply_to(Registers& registers) const;

 private:
  uint64_t restored_ = 0;
  uint64_t lost_ = 0;
  std::array<uint64_t, arch::register_count> values_;  // Only those restored are set.
};

// The bytes of a thread's stack that came with a sample.
class StackCopy {
 public:
  enum class Step {
    Done,
    Cut,     // It needs bytes that are not in the copy.
    Failed,  // It needs a register that is lost, or leads down the stack.
  };

  StackCopy(Address start, Bytes bytes) : start_(start), bytes_(bytes) {}

  std::optional<uint64_t> word_at(Address address) const {
    return load<uint64_t>(bytes_, address - start_);
  }

  // Whether the copy has only zeros of that page. So does one that could not be read, or that was
  // read after its thread had ended.
  bool has_blank_page_at(Address address) const;

  Step step(const UnwindRule& rule, const Registers& callee, CallerRegisters& caller) const;

 private:
  bool dereference(uint64_t& pointer) const {
    const auto word = word_at(Address(pointer));
    if (word) pointer = *word;
    return word.has_value();
  }
  Step failure_at(uint64_t address) const {
    return Address(address) >= start_ ? Step::Cut : Step::Failed;
  }

  Address start_;
  Bytes bytes_;
};

}  // namespace hotline
