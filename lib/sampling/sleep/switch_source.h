#pragma once

#include <sys/types.h>

#include "sampling/rings/record.h"
#include "sampling/sleep/sleep_tracker.h"

namespace hotline {

// Tells a SleepTracker when its threads go to sleep and wake. A record of every context switch
// would slow a program that switches often, so each back end has its own way to need fewer.
class SwitchSource {
 public:
  explicit SwitchSource(SleepTracker& tracker) : tracker_(tracker) {}
  virtual ~SwitchSource() = default;

  // Finds out whether a thread is asleep now, for when its last switch may have gone unrecorded.
  virtual void resync(ThreadId id);
  void resync_all();
  virtual void forget(pid_t tid) { tracker_.forget(tid); }

  // Takes a switch that was read from a ring.
  virtual void receive(const Switch& change) { tracker_.note(change); }
  // Finds the switches that no ring reports. Call it once in each read interval, between two
  // drains.
  virtual void poll() = 0;

 protected:
  SleepTracker& tracker() const { return tracker_; }

 private:
  SleepTracker& tracker_;
};

}  // namespace hotline
