#include "sampling/perf/perf_switch_watch.h"

#include <algorithm>
#include <utility>

#include "access/process_status.h"

namespace hotline {
namespace {

// For each CPU in use. A record takes up to 0.5 us, so this many slow the target by 2.5%.
constexpr double most_records_per_second = 50'000;

// The records are quick to stop and slow to return.
constexpr Duration shortest_recording = std::chrono::milliseconds(10);
constexpr Duration shortest_pause = std::chrono::milliseconds(100);

// Looking at very many threads is done less often, so that it takes at most a tenth of a CPU.
constexpr int interval_per_time_spent_looking = 10;

}  // namespace

PerfSwitchWatch::PerfSwitchWatch(SleepTracker& tracker, size_t cpu_count,
                                 std::function<void(bool wanted)> record_switches)
    : SwitchWatch(tracker), cpu_count_(cpu_count), record_switches_(std::move(record_switches)) {}

PerfSwitchWatch::Look PerfSwitchWatch::current_look(pid_t tid) {
  const ProcessStatus status = read_process_status(tid).value_or(ProcessStatus());
  return {status.switches, status.is_asleep};
}

// Starting afresh would drop the sleep that is not yet reported, at every loss of records.
void PerfSwitchWatch::adopt(ThreadId id) {
  const Look look = current_look(id.tid);
  const bool has_not_stirred = std::exchange(looks_at_adoption_[id.tid], look) == look;
  if (!has_not_stirred || !look.is_asleep || !tracker().is_asleep(id.tid)) SwitchWatch::adopt(id);
}

void PerfSwitchWatch::forget(pid_t tid) {
  looks_at_adoption_.erase(tid);
  last_looks_.erase(tid);
  SwitchWatch::forget(tid);
}

void PerfSwitchWatch::receive(const Switch& change) {
  ++records_;
  writers_.insert(change.tid);
  SwitchWatch::receive(change);
}

void PerfSwitchWatch::poll() {
  const Timestamp now = Clock::now();
  if (now - chosen_ >= (is_recording_ ? shortest_recording : shortest_pause)) choose_method(now);
  if (is_recording_ || now < next_look_) return;

  const Duration cpu_time_before = thread_cpu_time();
  for (const ThreadId id : tracker().threads()) look_at(id.tid);
  next_look_ = now + interval_per_time_spent_looking * (thread_cpu_time() - cpu_time_before);
}

void PerfSwitchWatch::choose_method(Timestamp now) {
  const size_t cpus_in_use = std::max<size_t>(std::min(writers_.size(), cpu_count_), 1);
  const double rate = static_cast<double>(std::exchange(records_, 0)) /
                      static_cast<double>(cpus_in_use) /
                      seconds_in(now - std::exchange(chosen_, now));
  writers_.clear();

  const bool wanted = rate < (is_recording_ ? 1 : 0.5) * most_records_per_second;
  if (std::exchange(is_recording_, wanted) == wanted) return;
  record_switches_(wanted);
  if (wanted) {
    // Only what this last look misses has a record.
    for (const ThreadId id : tracker().threads()) look_at(id.tid);
    last_looks_.clear();
  }
}

void PerfSwitchWatch::look_at(pid_t tid) {
  const Timestamp now = Clock::now();
  const Look look = current_look(tid);
  const auto [last, is_first] = last_looks_.try_emplace(tid, look);
  if (!is_first && last->second == look) return;

  if (look.switches > last->second.switches) {
    records_ += 2 * (look.switches - last->second.switches);
    writers_.insert(tid);
  }
  last->second = look;
  tracker().note({.time = now, .tid = tid});
  if (look.is_asleep) tracker().note({.time = now, .tid = tid, .goes_to_sleep = true});
}

}  // namespace hotline
