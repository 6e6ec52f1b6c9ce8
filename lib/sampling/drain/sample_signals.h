#pragma once

#include "base/clock.h"
#include "sampling/threads/followed_threads.h"

namespace hotline {

// Turns the counters' signal for each sample on and off. A signal interrupts the target even if
// nobody waits for it, but a change takes a system call for each counter.
class SampleSignals {
 public:
  explicit SampleSignals(FollowedThreads& threads) : threads_(threads) {}

  // The signals go to the calling thread. Returns whether some were off until now although they are
  // wanted, so that a sample may be waiting without one.
  bool request(bool wanted);

 private:
  FollowedThreads& threads_;
  bool are_on_ = false;
  Timestamp stay_on_until_;
};

}  // namespace hotline
