#include "profile/memory_snapshots.h"

#include <tuple>

namespace hotline {

MemoryPeak peak_of(const MemorySeriesMap& memory) {
  struct Change {
    WallClock::time_point time;
    bool starts = false;
    uint64_t series = 0;
    const MemorySeries::Snapshot* snapshot = nullptr;
  };
  std::vector<Change> changes;
  for (const auto& [id, series] : memory) {
    for (const MemorySeries::Snapshot& snapshot : series.snapshots()) {
      const auto [start, end] = snapshot.span;
      changes.push_back({start, true, id, &snapshot});
      changes.push_back({std::max(end, start + Duration(1)), false, id, &snapshot});
    }
  }
  std::ranges::stable_sort(
      changes, {}, [](const Change& change) { return std::pair(change.time, change.starts); });

  // A series counts once at any time, even where rounding lets the spans of its windows overlap.
  std::map<uint64_t, const MemorySeries::Snapshot*> current;
  uint64_t sum = 0;
  const auto apply = [&](const Change& change) {
    const auto found = current.find(change.series);
    if (found != current.end() && (change.starts || found->second == change.snapshot)) {
      sum -= found->second->total();
      current.erase(found);
    }
    if (!change.starts) return;
    current.emplace(change.series, change.snapshot);
    sum += change.snapshot->total();
  };

  MemoryPeak peak;
  size_t changes_to_peak = 0;
  for (size_t i = 0; i < changes.size(); ++i) {
    apply(changes[i]);
    if (sum <= peak.bytes) continue;
    peak = {changes[i].snapshot->time, sum};
    changes_to_peak = i + 1;
  }
  current.clear();
  std::ranges::for_each(std::span(changes).first(changes_to_peak), apply);
  for (const auto& [id, snapshot] : current) peak.snapshots.push_back(snapshot);
  return peak;
}

}  // namespace hotline
