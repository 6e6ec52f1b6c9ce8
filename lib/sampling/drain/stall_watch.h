#pragma once

#include <algorithm>
#include <chrono>

#include "base/clock.h"

namespace hotline {

// Decides how full the rings may get, by how punctually the drain thread has lately woken.
class StallWatch {
 public:
  explicit StallWatch(Timestamp start) : wary_until_(start + std::chrono::seconds(1)) {}

  void note_wake_up(Timestamp planned, Timestamp now) {
    if (now - planned > std::chrono::milliseconds(1)) wary_until_ = now + std::chrono::seconds(10);
  }

  // How long a ring that fills in `time_until_full` may be left unread. On crowded CPUs the thread
  // waits one or two scheduler ticks many times a second, and seldom eight. So the short stalls
  // warn of the long ones.
  Duration longest_batch_time(Duration time_until_full, Timestamp now) const {
    const std::chrono::milliseconds reserve(now < wary_until_ ? 32 : 12);
    return std::max<Duration>(time_until_full / 4, time_until_full - reserve);
  }

 private:
  Timestamp wary_until_;
};

}  // namespace hotline
