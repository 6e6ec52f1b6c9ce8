#include "sampling/perf/perf_switch_source.h"

#include <algorithm>
#include <utility>

#include "access/process_status.h"

namespace hotline {
namespace {

// For each CPU in use. A record takes up to 0.5 us, so this many slow the target by 2.5%.
constexpr double most_records_per_second = 50'000;

// Records are turned off soon after they become too many, and stay off for longer.
constexpr Duration shortest_recording = std::chrono::milliseconds(10);
constexpr Duration shortest_pause = std::chrono::milliseconds(100);

// With very many threads, polls are spaced out to take at most a tenth of a CPU.
constexpr int interval_per_time_spent_polling = 10;

}  // namespace

PerfSwitchSource::PerfSwitchSource(SleepTracker& tracker, size_t cpu_count,
                                   std::function<void(bool wanted)> record_switches)
    : SwitchSource(tracker), cpu_count_(cpu_count), record_switches_(std::move(record_switches)) {}

PerfSwitchSource::ThreadState PerfSwitchSource::read_state(pid_t tid) {
  const ProcessStatus status = read_process_status(tid).value_or(ProcessStatus());
  return {status.switches, status.is_asleep};
}

// Leaves alone a thread that has slept since the last resync. Restarting it after every loss of
// records would drop the part of its sleep that is not yet reported.
void PerfSwitchSource::resync(ThreadId id) {
  const ThreadState state = read_state(id.tid);
  const bool has_not_run = std::exchange(states_at_resync_[id.tid], state) == state;
  if (!has_not_run || !state.is_asleep || !tracker().is_asleep(id.tid)) SwitchSource::resync(id);
}

void PerfSwitchSource::forget(pid_t tid) {
  states_at_resync_.erase(tid);
  last_states_.erase(tid);
  SwitchSource::forget(tid);
}

void PerfSwitchSource::receive(const Switch& change) {
  ++records_;
  writers_.insert(change.tid);
  SwitchSource::receive(change);
}

void PerfSwitchSource::poll() {
  const Timestamp now = Clock::now();
  if (now - chosen_ >= (is_recording_ ? shortest_recording : shortest_pause)) choose_method(now);
  if (is_recording_ || now < next_poll_) return;

  const Duration cpu_time_before = thread_cpu_time();
  for (const ThreadId id : tracker().threads()) poll_state(id.tid);
  next_poll_ = now + interval_per_time_spent_polling * (thread_cpu_time() - cpu_time_before);
}

void PerfSwitchSource::choose_method(Timestamp now) {
  const size_t cpus_in_use = std::max<size_t>(std::min(writers_.size(), cpu_count_), 1);
  const double rate = static_cast<double>(std::exchange(records_, 0)) /
                      static_cast<double>(cpus_in_use) /
                      seconds_in(now - std::exchange(chosen_, now));
  writers_.clear();

  const bool wanted = rate < (is_recording_ ? 1 : 0.5) * most_records_per_second;
  if (std::exchange(is_recording_, wanted) == wanted) return;
  record_switches_(wanted);
  if (wanted) {
    // Poll once more, as the records cover only the switches from now on.
    for (const ThreadId id : tracker().threads()) poll_state(id.tid);
    last_states_.clear();
  }
}

void PerfSwitchSource::poll_state(pid_t tid) {
  const Timestamp now = Clock::now();
  const ThreadState state = read_state(tid);
  const auto [last, is_first] = last_states_.try_emplace(tid, state);
  if (!is_first && last->second == state) return;

  if (state.switches > last->second.switches) {
    records_ += 2 * (state.switches - last->second.switches);
    writers_.insert(tid);
  }
  last->second = state;
  tracker().note({.time = now, .tid = tid});
  if (state.is_asleep)
    tracker().note({.time = now, .tid = tid, .goes_to_sleep = true, .is_polled = true});
}

}  // namespace hotline
