#include "sampling/bpf_switch_watch.h"

#include <utility>

namespace hotline {

void BpfSwitchWatch::adopt(ThreadId id) {
  // First, so that a sleep which is then found in progress cannot end unnoticed.
  if (bpf_.add_sleeper(id.tid, {.is_end_awaited = 1})) {
    SwitchWatch::adopt(id);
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
  if (std::exchange(dropped_, dropped) != dropped) adopt_all_anew();

  // A sleep that began before this is sure to end with a record.
  const Timestamp long_enough = Clock::now() - Duration(shortest_told_sleep_ns);
  for (const ThreadId id : tracker().threads()) {
    if (tracker().is_asleep(id.tid)) continue;
    const std::optional<BpfSleeper> sleeper = bpf_.sleeper(id.tid);
    if (!sleeper) {
      adopt(id);  // It had no followed parent to inherit an entry from.
    } else if (const auto start = start_of_sleep(id.tid, *sleeper);
               start && start->time <= long_enough) {
      tracker().note(*start);
    }
  }
}

}  // namespace hotline
