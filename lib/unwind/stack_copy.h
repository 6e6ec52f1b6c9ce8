#pragma once

#include <cstdint>
#include <optional>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/registers.h"
#include "code/unwind_rule.h"

namespace hotline {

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

  // Sets `caller` to the registers that `rule` makes of `callee`.
  Step step(const UnwindRule& rule, const Registers& callee, Registers& caller) const;

 private:
  Address start_;
  Bytes bytes_;
};

}  // namespace hotline
