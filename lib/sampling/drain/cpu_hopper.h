#pragma once

#include <functional>
#include <span>
#include <utility>

#include "base/clock.h"

namespace hotline {

// Whether some CPU has nothing to run, given that two threads share ours.
bool has_idle_cpu();

// Keeps the calling thread off the targets' CPUs while others are idle. The scheduler often wakes a
// thread on the CPU that it had last, above all in a virtual machine, and each wake-up then holds a
// target up for longer than its sample has.
class CpuHopper {
 public:
  explicit CpuHopper(std::function<bool()> is_worthwhile = has_idle_cpu)
      : is_worthwhile_(std::move(is_worthwhile)) {}

  // `busy_cpus` are those on which targets have just run. Returns whether the thread has moved.
  bool leave(std::span<const int> busy_cpus, Timestamp now);

 private:
  std::function<bool()> is_worthwhile_;
  Timestamp next_attempt_;
  Duration pause_{};
};

}  // namespace hotline
