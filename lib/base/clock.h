#pragma once

#include <chrono>

namespace hotline {

// CLOCK_MONOTONIC, which perf events, BPF programs and jitdump files share.
using Clock = std::chrono::steady_clock;
using Timestamp = Clock::time_point;
using Duration = std::chrono::nanoseconds;

inline double seconds_in(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace hotline
