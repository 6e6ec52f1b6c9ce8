#pragma once

#include <deque>
#include <vector>

#include "base/clock.h"

namespace hotline {

// How long one thread has been in the kernel, and how much of that has been reported. Time is
// reported in whole periods, and waits for a while in the hope of a stack. Whatever a method takes
// counts as reported from then on.
class KernelTimeAccount {
 public:
  struct Entry {
    Timestamp when;
    Duration time{};
  };

  // `spent` is the time from before the recording.
  KernelTimeAccount(Duration period, Duration spent, Timestamp now)
      : period_(period), spent_(spent), reported_(spent), updated_(now) {}

  // Takes the thread's total, and returns by how much it has grown. Readings may come out of order.
  Duration update(Duration spent, Timestamp now);
  // The time for a stack that was found in the kernel when the total was `spent`, by a look that
  // stands for `interval`.
  Duration take_for_find(Duration interval, Duration spent);
  // What was spent up to that moment, and when.
  std::vector<Entry> take_spent_until(Timestamp moment);
  // All that is left, to the nearest period.
  std::vector<Entry> take_rest();

  // What part of the last half second or so the thread has spent in the kernel.
  double recent_share(Timestamp now) const;

 private:
  Duration take_up_to(Duration spent);

  Duration period_;
  Duration spent_;
  Duration reported_;
  Duration earned_{};         // By finds, but too little to report.
  std::deque<Entry> totals_;  // The readings that have not all been reported.
  double share_ = 0;          // As of `updated_`.
  Timestamp updated_;
};

}  // namespace hotline
