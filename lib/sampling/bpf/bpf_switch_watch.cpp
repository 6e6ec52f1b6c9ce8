#include "sampling/bpf/bpf_switch_watch.h"

#include <utility>

namespace hotline {

void BpfSwitchWatch::adopt(ThreadId id) {
  // First, so that a sleep which is then found in progress cannot end unnoticed.
  if (bpf_.add_sleeper(id.tid, {.is_end_awaited = 1})) {
    SwitchWatch::adopt(id);
  } else if (bpf_.sleeper(id.tid)) {
    tracker().add(id, Clock::now());  // The program has missed none of its switches.
  } else {
    tracker().forget(id.tid);
  }
}

void BpfSwitchWatch::forget(pid_t tid) {
  bpf_.remove_sleeper(tid);
  SwitchWatch::forget(tid);
}

void BpfSwitchWatch::poll() {
  const uint64_t dropped = bpf_.dropped();
  const bool may_miss_wake_ups = std::exchange(dropped_, dropped) != dropped;

  // A sleep that began before this is sure to end with a record.
  const Timestamp long_enough = Clock::now() - Duration(shortest_told_sleep_ns);
  for (const ThreadId id : tracker().threads()) {
    if (tracker().is_asleep(id.tid) && !may_miss_wake_ups) continue;
    const std::optional<BpfSleeper> sleeper = bpf_.sleeper(id.tid);
    if (!sleeper) {
      adopt(id);  // It had no followed parent to inherit an entry from.
      continue;
    }
    const std::optional<Switch> start = start_of_sleep(id.tid, *sleeper);
    const bool has_not_switched_since_adoption = !start && sleeper->is_end_awaited != 0;
    if (!has_not_switched_since_adoption) tracker().doubt_sleep(id.tid);
    if (start && start->time <= long_enough) tracker().note(*start);
  }
}

}  // namespace hotline
