#pragma once

#include <cstdint>
#include <vector>

#include "base/registers.h"

namespace hotline {

// How to get the caller's registers from those at one instruction.
struct UnwindRule {
  // `base + offset`, or the word stored there.
  struct Value {
    // Bases besides the registers' own numbers.
    static constexpr uint8_t from_cfa = arch::register_count;
    static constexpr uint8_t unknown = from_cfa + 1;

    uint8_t base = unknown;
    bool loaded = false;
    int32_t offset = 0;

    bool operator==(const Value&) const = default;
  };

  struct Restore {
    uint8_t number = 0;
    Value value;

    bool operator==(const Restore&) const = default;
  };

  enum class Kind : uint8_t {
    Call,
    Signal,     // The caller was interrupted: its address is not a return address.
    Outermost,  // A thread begins here, and the rest of the rule means nothing.
  };

  Kind kind = Kind::Call;
  // The canonical frame address, which is the caller's stack pointer, is `cfa + cfa_addend`.
  Value cfa;
  int32_t cfa_addend = 0;
  Value return_address;
  std::vector<Restore> restores;  // A callee-saved register that is not here is unchanged.

  bool operator==(const UnwindRule&) const = default;
};

}  // namespace hotline
