#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace hotline {

// CPU time used in one period of the budget, in seconds.
struct CpuUse {
  double allowed = 0;
  double total = 0;
  size_t users = 1;
};

// One user's sampling rate under the CPU budget.
class BudgetedRate {
 public:
  static constexpr std::chrono::seconds period{10};

  explicit BudgetedRate(uint32_t wanted) : wanted_(wanted), hertz_(wanted) {}

  uint32_t hertz() const { return hertz_; }
  bool is_lowered() const { return hertz_ < wanted_; }

  // When the daemon is over its budget, only users who cost more than an equal share get a lower
  // rate. Returns whether the rate has changed.
  bool review(double own_use, const CpuUse& use, Timestamp now) {
    // Each change restarts the worker, so the rate is raised only after a long wait.
    constexpr std::chrono::minutes hold{5};
    const double share = use.allowed / static_cast<double>(use.users);
    const uint32_t before = hertz_;
    if (use.total > use.allowed && own_use > share) {
      hertz_ = std::max(1U, static_cast<uint32_t>(hertz_ * std::min(0.5, share / own_use)));
      changed_ = now;
    } else if (is_lowered() && now - changed_ >= hold && use.total + 2 * own_use < use.allowed) {
      hertz_ = std::min(wanted_, 2 * hertz_);
      changed_ = now;
    }
    return hertz_ != before;
  }

 private:
  uint32_t wanted_;
  uint32_t hertz_;
  Timestamp changed_;
};

}  // namespace hotline
