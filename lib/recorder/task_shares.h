#pragma once

#include <random>
#include <utility>
#include <vector>

#include "runtimes/call.h"
#include "sampling/event.h"

namespace hotline {

// Divides the sleep of an event loop evenly among the tasks that it waits for, so that the total
// stays the same.
class TaskShares {
 public:
  explicit TaskShares(Duration period) : period_(period) {}

  // A sample and a stack for each of `calls.awaiting_tasks`, which must not be empty. Samples of
  // sleep weigh whole periods, so chance decides which tasks get those that are left over.
  std::vector<std::pair<Event, CallStack>> divide(const Event& sleep, const CallStack& calls);

 private:
  Duration period_;
  std::minstd_rand random_;
};

}  // namespace hotline
