#pragma once

#include <sys/types.h>

#include "sampling/rings/record.h"
#include "sampling/sleep/sleep_tracker.h"

namespace hotline {

// Tells a SleepTracker when its threads go to sleep and wake. A record of every switch would slow
// a program that switches often, so each sampler has its own way to do with fewer.
class SwitchWatch {
 public:
  explicit SwitchWatch(SleepTracker& tracker) : tracker_(tracker) {}
  virtual ~SwitchWatch() = default;

  // For a thread whose last switch may have gone unrecorded.
  virtual void adopt(ThreadId id);
  void adopt_all_anew();
  virtual void forget(pid_t tid) { tracker_.forget(tid); }

  // Takes what a ring holds.
  virtual void receive(const Switch& change) { tracker_.note(change); }
  // Finds out what no ring holds. Call it once in each read interval, between two drains.
  virtual void poll() = 0;

 protected:
  SleepTracker& tracker() const { return tracker_; }

 private:
  SleepTracker& tracker_;
};

}  // namespace hotline
