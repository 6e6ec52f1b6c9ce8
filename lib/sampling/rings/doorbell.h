#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// What the drain thread sleeps on. Any thread may call.
class Doorbell {
 public:
  static Result<Doorbell> create();

  // Until it is closed, `ring` ends a wait_for_rings() whenever the kernel signals it.
  void watch(int ring) const;
  // Ends the present or the next wait of either kind.
  void press() const;

  // False if the time ran out.
  bool wait(Duration timeout) const;
  bool wait_for_rings(Duration timeout) const;

 private:
  Doorbell(UniqueFd button, UniqueFd rings)
      : button_(std::move(button)), rings_(std::move(rings)) {}

  UniqueFd button_;  // An eventfd.
  UniqueFd rings_;   // An epoll set, with the button in it.
};

}  // namespace hotline
