#include "sampling/cpu_time/cpu_clocks.h"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <thread>

namespace hotline {
namespace {

// The kernel's CPUCLOCK_PROF, CPUCLOCK_VIRT and CPUCLOCK_SCHED. The C library names only the last.
enum class ProcessClock : uint32_t { UserAndKernel, User, Exact };

Duration duration_of(timespec time) {
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::optional<Duration> read_clock(clockid_t clock) {
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return std::nullopt;
  return duration_of(time);
}

std::optional<Duration> read_clock(pid_t pid, ProcessClock clock) {
  return read_clock(
      static_cast<clockid_t>(~static_cast<uint32_t>(pid) << 3 | static_cast<uint32_t>(clock)));
}

// The coarse clock moves only at a tick. Returns the last moment at which it had not.
Timestamp spin_until_tick() {
  const auto coarse = read_clock(CLOCK_MONOTONIC_COARSE);
  Timestamp before = Clock::now();
  for (Timestamp now = before; read_clock(CLOCK_MONOTONIC_COARSE) == coarse; now = Clock::now()) {
    before = now;
  }
  return before;
}

}  // namespace

std::optional<TickedTime> ticked_time_of(pid_t pid) {
  // A tick in user space between the two reads would pass for one in the kernel in the other order.
  const auto both = read_clock(pid, ProcessClock::UserAndKernel);
  const auto user = read_clock(pid, ProcessClock::User);
  if (!both || !user) return std::nullopt;
  return TickedTime{*user, *both - *user};
}

std::optional<Duration> exact_cpu_time_of(pid_t pid) {
  return read_clock(pid, ProcessClock::Exact);
}

Duration tick_interval() {
  timespec resolution{};
  ::clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return duration_of(resolution);
}

std::optional<TickSchedule> measure_ticks() {
  constexpr Duration tolerance = std::chrono::microseconds(20);
  constexpr Duration longest_interrupt = std::chrono::microseconds(100);
  if (tick_interval() == Duration()) return std::nullopt;
  const TickSchedule schedule{spin_until_tick(), tick_interval()};
  // If we were preempted, that was the moment of the preemption. It can repeat in step with the
  // ticks, so the second tick must be seen from both sides. A thread that has just woken keeps its
  // CPU through a tick.
  const Duration lead = schedule.interval / 4;
  std::this_thread::sleep_until(schedule.next_after(Clock::now() + lead) - lead);
  const Timestamp second = spin_until_tick();
  const bool has_seen_it = Clock::now() - second <= longest_interrupt;
  const Duration error =
      std::min(second - schedule.last_at(second), schedule.next_after(second) - second);
  return has_seen_it && error <= tolerance ? std::optional(schedule) : std::nullopt;
}

}  // namespace hotline
