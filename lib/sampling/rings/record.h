#pragma once

#include <sys/types.h>

#include <cstdint>

#include "sampling/event.h"

namespace hotline {

struct ThreadId {
  pid_t pid = 0;
  pid_t tid = 0;
};

// A context switch: a thread has left a CPU or got one. There can be 100,000 a second, so they have
// a smaller type than Event.
struct Switch {
  Timestamp time;
  pid_t tid = 0;
  bool goes_to_sleep = false;
  bool is_polled = false;  // Nothing switched at `time`: the thread was found in this state.
  // Only the BPF program sets these, as it does not report every sleep.
  // Since the thread's previous sleep began. The longer, the likelier this sleep is to get a stack.
  Duration gap{};
  Duration unreported{};  // The total length of the sleeps since the thread's last report.
};

// An event and where it came from. A thread can have two sets of counters, and then reports
// everything twice; the origin lets FollowedThreads drop the duplicates.
struct Record {
  Event event;
  pid_t writer = 0;             // The thread that was running: for a fork, the parent.
  uint64_t counter = 0;         // The id of the counter that wrote it, or 0 if none did.
  bool is_sleep_stack = false;  // The sample has no weight yet: SleepTracker gives it one.
};

}  // namespace hotline
