#include "sampling/bpf/bpf_switch_source.h"

#include <utility>

namespace hotline {

void BpfSwitchSource::resync(ThreadId id) {
  // Add the entry before reading the thread's state, so that a sleep found in progress cannot end
  // without a record.
  if (bpf_.add_sleeper(id.tid, {.must_report_wake_up = 1})) {
    SwitchSource::resync(id);
  } else if (bpf_.sleeper(id.tid)) {
    tracker().add(id, Clock::now());  // The program has missed none of its switches.
  } else {
    tracker().forget(id.tid);
  }
}

void BpfSwitchSource::forget(pid_t tid) {
  bpf_.remove_sleeper(tid);
  SwitchSource::forget(tid);
}

void BpfSwitchSource::poll() {
  const uint64_t dropped = bpf_.dropped();
  const bool may_miss_wake_ups = std::exchange(dropped_, dropped) != dropped;

  // A sleep that began before this is sure to end with a record.
  const Timestamp long_enough = Clock::now() - Duration(shortest_reported_sleep_ns);
  for (const ThreadId id : tracker().threads()) {
    if (tracker().is_asleep(id.tid) && !may_miss_wake_ups) continue;
    const std::optional<BpfSleeper> sleeper = bpf_.sleeper(id.tid);
    if (!sleeper) {
      resync(id);  // It had no followed parent to inherit an entry from.
      continue;
    }
    const std::optional<Switch> start = start_of_sleep(id.tid, *sleeper);
    const bool has_not_switched_since_resync = !start && sleeper->must_report_wake_up != 0;
    if (!has_not_switched_since_resync) tracker().discard_current_sleep(id.tid);
    if (start && start->time <= long_enough) tracker().note(*start);
  }
}

}  // namespace hotline
