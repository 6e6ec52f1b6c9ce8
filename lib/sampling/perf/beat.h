#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/clock.h"

namespace hotline {

// Predicts the next sample of a thread that never leaves its CPU. A reader that wakes by its own
// timer then needs no signal, which would cost the thread as much again as the sample does.
class Beat {
 public:
  void add(Timestamp sample) {
    const Duration gap = sample - std::exchange(last_, sample);
    if (std::chrono::abs(gap - interval_) <= tolerance) {
      interval_ += (gap - interval_) / 8;
      confidence_ = std::min(confidence_ + 1, 2 * least_confidence);
      return;
    }
    confidence_ = std::max(confidence_ - cost_of_a_miss, 0);
    if (confidence_ == 0) interval_ = gap;
  }

  // By when the next sample will be in its ring. Nothing while samples come irregularly.
  std::optional<Timestamp> next() const {
    if (confidence_ < least_confidence) return std::nullopt;
    return last_ + interval_ + tolerance;
  }

 private:
  static constexpr Duration tolerance = std::chrono::microseconds(20);
  static constexpr int least_confidence = 16;
  static constexpr int cost_of_a_miss = 4;

  Timestamp last_;
  Duration interval_{};
  int confidence_ = 0;
};

}  // namespace hotline
