#pragma once

#include <chrono>
#include <ctime>

namespace hotline {

// CLOCK_MONOTONIC, which perf events, BPF programs and jitdump files share.
using Clock = std::chrono::steady_clock;
using Timestamp = Clock::time_point;
using Duration = std::chrono::nanoseconds;

inline double seconds_in(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// What the calling thread has used so far.
inline Duration thread_cpu_time() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace hotline
