#pragma once

#include <cstdint>
#include <map>

namespace hotline::loops {

// An index into Round::values.
using ValueId = uint32_t;

// An integer as a constant plus multiples of unknown values. It wraps round as registers do.
struct Linear {
  std::map<ValueId, uint64_t> terms;  // No factor is zero.
  uint64_t constant = 0;

  static Linear of(ValueId unknown) { return {{{unknown, 1}}}; }

  Linear plus(const Linear& other, uint64_t factor = 1) const {
    Linear sum = *this;
    sum.constant += other.constant * factor;
    for (const auto& [unknown, times] : other.terms) {
      sum.terms[unknown] += times * factor;
      if (sum.terms[unknown] == 0) sum.terms.erase(unknown);
    }
    return sum;
  }
  Linear minus(const Linear& other) const { return plus(other, ~uint64_t{0}); }
  bool is_constant() const { return terms.empty(); }

  bool operator==(const Linear&) const = default;
};

}  // namespace hotline::loops
