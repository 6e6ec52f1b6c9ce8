#pragma once

#include <poll.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/clock.h"

namespace hotline {

// One round of the supervisor's loop. Each ready descriptor gets one turn in a round, so nobody can
// starve the others. A handler must not destroy what other handlers of the round refer to.
class Poller {
 public:
  void watch(int fd, short events, std::function<void()> handler) {
    entries_.push_back({.fd = fd, .events = events});
    handlers_.push_back(std::move(handler));
  }

  void run_round(Duration timeout) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, {}));
    if (::poll(entries_.data(), entries_.size(), static_cast<int>(wait.count())) <= 0) return;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].revents != 0) handlers_[i]();
    }
  }

 private:
  std::vector<pollfd> entries_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace hotline
