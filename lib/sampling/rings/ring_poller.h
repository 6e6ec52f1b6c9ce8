#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// Lets the drain thread wait for the kernel's rings, and other threads interrupt that wait. Any
// thread may call.
class RingPoller {
 public:
  static Result<RingPoller> create();

  // From now until it is closed, `ring` ends wait() whenever the kernel signals it.
  void add(int ring) const;
  // Ends the current wait(), or else the next one.
  void interrupt() const;

  // Returns false if the time ran out. A ring's signal during `batch_time` ends the wait only when
  // that time is over.
  bool wait(Duration timeout, Duration batch_time) const;

 private:
  RingPoller(UniqueFd eventfd, UniqueFd epoll)
      : eventfd_(std::move(eventfd)), epoll_(std::move(epoll)) {}

  bool sleep(Duration timeout) const;
  bool wait_for_rings(Duration timeout) const;

  UniqueFd eventfd_;  // For interrupt().
  UniqueFd epoll_;    // Holds the rings and `eventfd_`.
};

}  // namespace hotline
