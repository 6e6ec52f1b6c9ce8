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

  // From now until it is closed, `ring` ends wait_for_rings() whenever the kernel signals it.
  void add(int ring) const;
  // Ends the current sleep() or wait_for_rings(), or else the next one.
  void interrupt() const;

  // Both return false if the time ran out. sleep() ignores the rings.
  bool sleep(Duration timeout) const;
  bool wait_for_rings(Duration timeout) const;

 private:
  RingPoller(UniqueFd eventfd, UniqueFd epoll)
      : eventfd_(std::move(eventfd)), epoll_(std::move(epoll)) {}

  UniqueFd eventfd_;  // For interrupt().
  UniqueFd epoll_;    // Holds the rings and `eventfd_`.
};

}  // namespace hotline
