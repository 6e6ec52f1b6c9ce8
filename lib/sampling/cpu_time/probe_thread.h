#pragma once

#include <condition_variable>
#include <optional>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "sampling/cpu_time/thread_probe.h"

namespace hotline {

// Runs a ThreadProbe around one of the scheduler's ticks in each period. That needs a thread of its
// own, which moves to the CPU of its target, and sleeps while it has none.
class ProbeThread {
 public:
  // The new thread has the caller's signal mask.
  explicit ProbeThread(Access& access);
  ~ProbeThread();

  void set_target(std::optional<ProbeTarget> target) ABSL_LOCKS_EXCLUDED(mutex_);
  // Has it look at the next tick, whatever the period.
  void hurry() ABSL_LOCKS_EXCLUDED(mutex_);
  // What ThreadProbe::look() has returned since the last call.
  std::vector<Event> take_hits() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void run();
  // Waits until there is one. Nothing once the thread must stop.
  std::optional<ProbeTarget> await_target() ABSL_LOCKS_EXCLUDED(mutex_);
  // Returns false if hurry() has cut it short.
  bool sleep_unless_hurried(Timestamp until) ABSL_LOCKS_EXCLUDED(mutex_);
  void look(ThreadProbe& probe, const TickSchedule& ticks, Timestamp chosen_tick)
      ABSL_LOCKS_EXCLUDED(mutex_);

  Access& access_;
  // Only its own thread uses these two.
  Duration period_{};
  Timestamp covered_until_;  // The last tick that a look has stood for.

  Mutex mutex_;
  std::condition_variable changed_;
  std::optional<ProbeTarget> target_ ABSL_GUARDED_BY(mutex_);
  std::vector<Event> hits_ ABSL_GUARDED_BY(mutex_);
  bool is_hurried_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace hotline
