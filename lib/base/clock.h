#pragma once

#include <chrono>
#include <ctime>

namespace hotline {

// CLOCK_MONOTONIC, which perf events, BPF programs and jitdump files share.
using Clock = std::chrono::steady_clock;
using Timestamp = Clock::time_point;
using Duration = std::chrono::nanoseconds;
// The date and time, as files and profiles are stamped with. Unlike Clock, it can jump.
using WallClock = std::chrono::system_clock;

inline double seconds_in(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration duration_of_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// What the calling thread has used so far.
inline Duration thread_cpu_time() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace hotline
