#pragma once

#include <sys/types.h>

#include <cstdint>

#include "sampling/event.h"

namespace hotline {

struct ThreadId {
  pid_t pid = 0;
  pid_t tid = 0;
};

// A thread has left a CPU or got one. These come by the hundred thousand, so they are no Events.
struct Switch {
  Timestamp time;
  pid_t tid = 0;
  bool goes_to_sleep = false;
  // From the BPF program, which tells of only some sleeps:
  Duration gap{};     // Since its previous sleep began. That sets this one's chance of a stack.
  Duration untold{};  // The sum of the sleeps that it has left out since its last report.
};

// An event with its origin. A thread can have two counters, and then reports everything twice.
struct Record {
  Event event;
  pid_t writer = 0;                 // The thread that was running: for a fork, the parent.
  uint64_t counter = 0;             // 0 if it came from none.
  bool only_locates_sleep = false;  // A stack for the SleepTracker, which gives it its weight.
};

}  // namespace hotline
