#pragma once

#include <algorithm>

#include "base/clock.h"

namespace hotline {

// A token bucket: it allows `burst` events at once, and regains one after each `interval`.
class RateLimit {
 public:
  RateLimit(int burst, Duration interval) : burst_(burst), interval_(interval) {}

  bool allows(Timestamp now) {
    const Timestamp refilled_at = std::max(refilled_at_, now) + interval_;
    if (refilled_at - now > burst_ * interval_) return false;
    refilled_at_ = refilled_at;
    return true;
  }

  // Whether a whole burst is allowed again.
  bool is_refilled(Timestamp now) const { return refilled_at_ <= now; }

 private:
  int burst_;
  Duration interval_;
  Timestamp refilled_at_;
};

}  // namespace hotline
