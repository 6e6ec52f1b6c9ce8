#pragma once

#include <optional>

#include "base/clock.h"

namespace hotline {

// How long one thread has been in the kernel, and how much of that has been reported. Time is
// reported in whole periods, and waits for a while in the hope of a stack.
class KernelTimeAccount {
 public:
  // `spent` is the time from before the recording.
  KernelTimeAccount(Duration period, Duration spent, Timestamp now)
      : period_(period), spent_(spent), reported_(spent), updated_(now) {}

  // Takes the thread's total, and returns by how much it has grown. Readings may come out of order.
  Duration update(Duration spent, Timestamp now);
  // The time for a stack that one tick has found in the kernel, when the total was `spent`.
  // Whatever is taken counts as reported from now on.
  Duration take_for_tick(Duration tick, Duration spent, Timestamp now);
  // All that is left, to the nearest period.
  Duration take_rest(Timestamp now) { return take_up_to(spent_ + period_ / 2, now); }
  // All that is left, if it has waited for longer than `patience`, and either is half that long
  // itself or has stopped growing.
  Duration take_overdue(Duration patience, Timestamp now);

  // What part of the last half second or so the thread has spent in the kernel.
  double recent_share(Timestamp now) const;

 private:
  Duration take_up_to(Duration spent, Timestamp now);

  Duration period_;
  Duration spent_;
  Duration reported_;
  Duration earned_{};  // By ticks, but too little to report.
  std::optional<Timestamp> waiting_since_;
  double share_ = 0;  // As of `updated_`.
  Timestamp updated_;
};

}  // namespace hotline
