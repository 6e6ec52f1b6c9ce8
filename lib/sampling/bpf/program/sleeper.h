// How the BPF program reports sleep. Plain C, as both sides share it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

// Shorter sleeps are only added up, unless they have a stack. They are too short to be read from
// outside.
enum { shortest_reported_sleep_ns = 50000 };

// What the program keeps for each followed thread. Times are in nanoseconds.
struct BpfSleeper {
  uint64_t asleep_since;         // 0 while it is awake.
  uint64_t last_sleep;           // When its latest sleep began.
  uint64_t gap;                  // The time from the start of the previous sleep to `last_sleep`.
  uint64_t unreported;           // The sum of its sleeps since the last BpfWakeUp.
  uint64_t must_report_wake_up;  // Report its next wake-up, however short the sleep.
};

// A record in the ring. Its size tells it apart from a sample.
struct BpfWakeUp {
  uint64_t time;
  int64_t tid;
  struct BpfSleeper sleeper;  // As it was just before.
};

#ifdef __cplusplus
}  // namespace hotline
#endif
