#include "sampling/drain/snapshot_repeater.h"

#include <utility>

namespace hotline {

void SnapshotRepeater::watch(std::vector<Sleeper> sleepers, Duration interval, Timestamp now) {
  sleepers_ = std::move(sleepers);
  interval_ = interval * 3 / 4;  // The drain thread wakes at times of its own.
  due_ = now + interval_;
}

bool SnapshotRepeater::repeat(Timestamp now, SleepReader& reader, RecordSorter& sorter) {
  if (now < due_) return true;
  due_ = now + interval_;
  const size_t woken = std::erase_if(sleepers_, [&](const Sleeper& each) {
    return reader.times_run({each.snapshot.pid, each.snapshot.tid}) != each.times_run;
  });
  for (Sleeper& each : sleepers_) {
    each.snapshot.time = now;
    sorter.add({.event = each.snapshot});
  }
  return woken == 0;
}

}  // namespace hotline
