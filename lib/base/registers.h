#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/address.h"

#ifdef __aarch64__
#include "base/aarch64/register_numbers.h"
#else
#include "base/x86_64/register_numbers.h"
#endif

namespace hotline {

// A thread's user registers by DWARF number. Each is known or not: unwinding loses most.
class Registers {
 public:
  std::optional<uint64_t> get(unsigned number) const {
    if (number >= arch::register_count || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }

  void set(unsigned number, uint64_t value) {
    values_[number] = value;
    known_ |= uint64_t{1} << number;
  }

  void forget(unsigned number) { known_ &= ~(uint64_t{1} << number); }

  bool empty() const { return known_ == 0; }
  Address pc() const { return Address(get(arch::program_counter).value_or(0)); }
  Address sp() const { return Address(get(arch::stack_pointer).value_or(0)); }

 private:
  std::array<uint64_t, arch::register_count> values_{};
  uint64_t known_ = 0;
};

}  // namespace hotline
