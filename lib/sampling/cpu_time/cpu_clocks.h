#pragma once

#include <sys/types.h>

#include <optional>

#include "base/clock.h"

namespace hotline {

// CPU time, split by where the scheduler's ticks have found the threads. Each tick adds its whole
// interval to one of the two. Neither includes sleep, waiting for a CPU, or what a hypervisor
// stole.
struct TickedTime {
  Duration user{};
  Duration kernel{};

  friend TickedTime operator-(TickedTime after, TickedTime before) {
    return {after.user - before.user, after.kernel - before.kernel};
  }
};

// These two cover all threads of the process, also those that have ended. They need no privilege,
// and give nothing once the process is gone.
std::optional<TickedTime> ticked_time_of(pid_t pid);
std::optional<Duration> exact_cpu_time_of(pid_t pid);

// When the scheduler's ticks come. They are evenly spaced, and on all CPUs at once.
struct TickSchedule {
  Timestamp some_tick;
  Duration interval{};

  Timestamp last_at(Timestamp time) const { return time - (time - some_tick) % interval; }
  Timestamp next_after(Timestamp time) const { return last_at(time) + interval; }
};

// Zero if the kernel does not say.
Duration tick_interval();
// Spins for two ticks to see when they come. Fails if it was preempted at the wrong moment.
std::optional<TickSchedule> measure_ticks();

}  // namespace hotline
