// How the BPF program tells of sleep. Plain C, as both sides share it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

// Shorter sleeps are only added up, unless they have a stack. Nothing could read them from outside.
enum { shortest_told_sleep_ns = 50000 };

// What the program keeps for each followed thread. Times are in nanoseconds.
struct BpfSleeper {
  uint64_t asleep_since;    // 0 while it is awake.
  uint64_t last_sleep;      // When its latest sleep began.
  uint64_t gap;             // From the start of the sleep before that.
  uint64_t untold;          // The sum of its sleeps since the last BpfWakeUp.
  uint64_t is_end_awaited;  // The reader needs to hear of its next wake-up, however soon.
};

// A record in the ring, told from a sample by its size.
struct BpfWakeUp {
  uint64_t time;
  int64_t tid;
  struct BpfSleeper sleeper;  // As it was just before.
};

#ifdef __cplusplus
}  // namespace hotline
#endif
