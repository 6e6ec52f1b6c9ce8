#pragma once

#include <algorithm>

#include "base/clock.h"

namespace hotline {

// Allows a burst at once, and one more after each interval.
class RateLimit {
 public:
  RateLimit(int burst, Duration interval) : burst_(burst), interval_(interval) {}

  bool allows(Timestamp now) {
    const Timestamp rested = std::max(rested_, now) + interval_;
    if (rested - now > burst_ * interval_) return false;
    rested_ = rested;
    return true;
  }

  // Whether it is as good as new.
  bool is_rested(Timestamp now) const { return rested_ <= now; }

 private:
  int burst_;
  Duration interval_;
  Timestamp rested_;
};

}  // namespace hotline
