#pragma once

#include <sched.h>

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "base/clock.h"

namespace hotline {

// Whether some CPU has nothing to run, given that two threads share ours.
bool has_idle_cpu();

// Keeps the calling thread off the targets' CPUs while others are idle. The scheduler often wakes a
// thread on the CPU that it had last or on its waker's, above all in a virtual machine, and each
// wake-up then holds a target up for longer than its sample has.
class CpuAvoider {
 public:
  // Then the thread may run anywhere again, as the other CPUs may no longer be idle.
  static constexpr Duration time_away = std::chrono::milliseconds(100);

  explicit CpuAvoider(std::function<bool()> is_worthwhile = has_idle_cpu)
      : is_worthwhile_(std::move(is_worthwhile)) {}

  // Call it after each wake-up. `busy_cpus` are those on which targets have just run.
  void avoid(std::span<const int> busy_cpus, Timestamp now);
  // Gives the thread its own affinity back, unless someone has set another meanwhile.
  void release();

 private:
  struct Absence {
    cpu_set_t allowed;
    cpu_set_t narrowed;
    Timestamp end;
  };

  std::function<bool()> is_worthwhile_;
  std::optional<Absence> absence_;
  Timestamp next_attempt_;
  Duration pause_{};
};

}  // namespace hotline
