#include "sampling/cpu_time/probe_thread.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "sampling/perf/time_slice.h"

namespace hotline {
namespace {

// How long before a tick the first look is due. The target must have its CPU back by the tick, or
// that is missed. Looks at a thread that faults take longest, up to 250 us with the wake-up.
constexpr Duration lead_time = std::chrono::microseconds(350);
// The kernel may end a sleep this much late if that saves an interrupt. A sleep that is due just
// before a tick therefore ends in that tick's own interrupt.
constexpr Duration timer_slack = std::chrono::microseconds(80);
// How long a CPU counts as crowded after a look has had to wait for it.
constexpr Duration crowded_time = std::chrono::milliseconds(100);
// Each spins for two ticks. Without them, all time in the kernel stays unplaced.
constexpr int most_attempts_to_find_ticks = 100;

// It fails outside our cpuset. The probe then has to do without exact looks.
void move_to_cpu(int cpu) {
  if (cpu < 0 || cpu >= CPU_SETSIZE || cpu == ::sched_getcpu()) return;
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  ::sched_setaffinity(0, sizeof only, &only);
}

void sleep_until_about(Timestamp time) { std::this_thread::sleep_until(time - timer_slack / 2); }

}  // namespace

ProbeThread::ProbeThread(Access& access) : access_(access), thread_([this] { run(); }) {}

ProbeThread::~ProbeThread() {
  {
    const MutexLock lock(mutex_);
    stopping_ = is_hurried_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ProbeThread::set_target(std::optional<ProbeTarget> target) {
  const MutexLock lock(mutex_);
  if (target && !target_) changed_.notify_one();
  target_ = std::move(target);
}

void ProbeThread::hurry() {
  const MutexLock lock(mutex_);
  is_hurried_ = true;
  changed_.notify_one();
}

std::vector<Event> ProbeThread::take_hits() {
  const MutexLock lock(mutex_);
  return std::exchange(hits_, {});
}

std::optional<ProbeTarget> ProbeThread::await_target() {
  MutexLock lock(mutex_);
  while (!target_ && !stopping_) lock.wait_until(changed_, Clock::now() + std::chrono::hours(1));
  return stopping_ ? std::nullopt : target_;
}

bool ProbeThread::sleep_unless_hurried(Timestamp until) {
  MutexLock lock(mutex_);
  bool has_time = true;
  while (has_time && !is_hurried_) has_time = lock.wait_until(changed_, until - timer_slack / 2);
  return !std::exchange(is_hurried_, false);
}

// A look that has waited for the lock of mmap() may get the CPU back only at the next tick. That
// tick gets a look too, or lines that map memory would lose time to the others.
void ProbeThread::look(ThreadProbe& probe, const TickSchedule& ticks, Timestamp chosen_tick) {
  constexpr int most_looks = 4;
  for (int looks = 0; looks < most_looks; ++looks) {
    const Timestamp tick = ticks.last_at(Clock::now());
    // An earlier look finds only long stays in the kernel, so it would be no fair sample.
    const Duration interval =
        tick < chosen_tick
            ? Duration()
            : std::min(tick - std::exchange(covered_until_, tick), period_ + ticks.interval);
    if (std::optional<Event> hit = probe.look()) {
      std::get<KernelTime>(hit->what).evidence->interval = interval;
      const MutexLock lock(mutex_);
      hits_.push_back(std::move(*hit));
    }
    if (Clock::now() < tick + ticks.interval) return;
  }
}

void ProbeThread::run() {
  ::pthread_setname_np(::pthread_self(), "hotline-kernel");
  std::optional<TickSchedule> ticks;
  for (int attempt = 0; !ticks && attempt < most_attempts_to_find_ticks; ++attempt) {
    if (!await_target()) return;
    ticks = measure_ticks();
  }
  if (!ticks) return;
  ::prctl(PR_SET_TIMERSLACK, timer_slack.count());
  ask_for_short_time_slices();

  std::unique_ptr<ThreadProbe> probe;
  Timestamp due;
  Timestamp crowded_until;
  while (std::optional<ProbeTarget> target = await_target()) {
    period_ = target->period;
    if (probe && probe->serves(*target)) {
      probe->update(std::move(*target));
    } else {
      probe = std::make_unique<ThreadProbe>(access_, std::move(*target), *ticks);
    }
    if (const auto cpu = probe->cpu()) move_to_cpu(*cpu);

    const Timestamp awake_since = Clock::now();
    due = std::max(due + period_, awake_since + lead_time);
    // On a crowded CPU, a thread that has just run must wait its turn. The first look then comes a
    // whole tick early, which is often the previous look.
    const Duration lead = Clock::now() < crowded_until ? ticks->interval : lead_time;
    if (!sleep_unless_hurried(ticks->next_after(due) - lead)) {
      due = std::min(due, Clock::now() + lead_time);
    }
    const Timestamp chosen_tick = ticks->next_after(due);
    if (chosen_tick - lead > awake_since) {
      sleep_until_about(chosen_tick - lead);
      look(*probe, *ticks, chosen_tick);
    }
    // If the first look was late, the next tick will do.
    const Timestamp tick = ticks->next_after(Clock::now() + timer_slack / 2);
    sleep_until_about(tick);
    if (Clock::now() > tick + ticks->interval / 2) crowded_until = tick + crowded_time;
    look(*probe, *ticks, chosen_tick);
  }
}

}  // namespace hotline
