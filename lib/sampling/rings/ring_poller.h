#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// Lets the drain thread wait for the kernel's rings, and other threads interrupt that wait. The
// waiting thread must have SIGIO blocked.
class RingPoller {
 public:
  static Result<RingPoller> create();

  // Until it is removed or closed, `ring` ends wait_for_rings() whenever the kernel signals it.
  void add(int ring) const;
  void remove(int ring) const;
  // Ends the current wait, or else the next one.
  void interrupt() const;

  // These return false if the time ran out. The first also ends at a SIGIO for the calling thread,
  // and the second only at interrupt().
  bool wait_for_rings(Timestamp deadline) const;
  bool sleep(Timestamp deadline) const;

 private:
  RingPoller(UniqueFd eventfd, UniqueFd signalfd, UniqueFd epoll)
      : eventfd_(std::move(eventfd)), signalfd_(std::move(signalfd)), epoll_(std::move(epoll)) {}

  bool wait_for(size_t descriptors, Timestamp deadline) const;

  UniqueFd eventfd_;   // For interrupt().
  UniqueFd signalfd_;  // For SIGIO.
  UniqueFd epoll_;     // Holds the rings.
};

}  // namespace hotline
