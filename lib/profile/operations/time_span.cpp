#include "profile/operations/time_span.h"

#include <algorithm>

#include "profile/operations/gaps.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// The snapshots that were taken in the span, or failing those the one that still held at its start.
MemorySeriesMap memory_within(const MemorySeriesMap& memory, WallSpan span) {
  MemorySeriesMap part;
  for (const auto& [id, series] : memory) {
    const std::span all = series.snapshots();
    auto first = std::ranges::lower_bound(all, span.start, {}, &MemorySeries::Snapshot::time);
    const auto end = std::ranges::lower_bound(all, span.end, {}, &MemorySeries::Snapshot::time);
    if (first == end && first != all.begin() && first[-1].span.end > span.start) --first;
    for (const MemorySeries::Snapshot& snapshot : std::span(first, end)) part[id].add(snapshot);
  }
  return part;
}

}  // namespace

bool has_times(const Profile& profile) {
  return profile.metadata.start != WallClock::time_point() && !profile.timeline().is_partial;
}

Error lacks_times() {
  return failure("it does not say when its samples were taken")
      .with_fix(
          "Folded text and the files of older Hotlines have no times. Read a new recording's "
          ".pb.gz file. --since and --until choose whole files, and need no times.");
}

WallSpan extent_of(const Profile& profile) {
  const Timeline& timeline = profile.timeline();
  Duration length = profile.metadata.duration;
  for (const Timeline::Cell& cell : timeline.cells()) {
    length = std::max(length, timeline.start_of(cell.interval));
  }
  return {profile.metadata.start, profile.metadata.start + length};
}

Profile cut_to(const Profile& profile, WallSpan span) {
  const Timeline& timeline = profile.timeline();
  const WallSpan extent = extent_of(profile);
  const auto boundary_near = [&](WallClock::time_point time) {
    if (time <= extent.start) return timeline.interval_at({}) - 1;
    if (time >= extent.end) return timeline.interval_at(extent.length()) + 1;
    return timeline.interval_at(time - extent.start + timeline.interval() / 2);
  };
  const auto time_at = [&](int64_t boundary) {
    return extent.start + std::clamp(timeline.start_of(boundary), Duration(), extent.length());
  };
  int64_t first = boundary_near(span.start);
  int64_t end = boundary_near(span.end);
  // A span that is shorter than an interval gets the one that it lies in.
  if (first == end && span.start > extent.start && span.end < extent.end) {
    first = timeline.interval_at(span.start - extent.start + span.length() / 2);
    end = first + 1;
  }
  const WallSpan used{time_at(first), std::max(time_at(first), time_at(end))};

  Profile part = profile.without_samples();
  part.metadata.start = used.start;
  part.metadata.duration = std::min(used.length(), profile.metadata.duration);
  const Duration skipped = used.start - extent.start;
  Timeline kept(timeline.interval(), timeline.start_of(first) - skipped);
  kept.is_thinned = timeline.is_thinned;
  part.set_timeline(std::move(kept));
  StackCopier copier(profile, part);
  for (const Timeline::Cell& cell : timeline.cells()) {
    if (cell.interval < first || cell.interval >= end) continue;
    const auto [stack, labels] = copier.copy(profile.entries()[cell.entry]);
    part.add(stack, labels, timeline.values_of(cell), timeline.start_of(cell.interval) - skipped);
  }
  part.add_memory(memory_within(profile.memory, used), [&](uint32_t entry) {
    return part.entry_for(copier.copy(profile.entries()[entry]));
  });
  part.metadata.quality = quality_of_part(part, profile);

  part.processes.clear();
  for (const auto& [process, usage] : profile.processes) {
    ProcessUsage within = usage.within(used);
    if (!within.memory.readings().empty()) part.processes.emplace(process, std::move(within));
  }
  return part;
}

Seconds::Seconds(const Profile& profile) {
  const Cost whole = profile.whole();
  if (profile.metadata.unit == "nanoseconds") {
    per_weight_ = 1e-9;
  } else if (column_ = profile.index_of(cpu_time_column()); column_) {
    const double weight = profile.total().weight;
    per_weight_ = weight > 0 ? of(profile.total_values()) / weight : 0;
  } else {
    // Cycles are sampled at the rate that was asked for.
    are_known_ = profile.metadata.event == "cycles" && profile.metadata.frequency != 0;
    const double per_sample = are_known_ ? 1.0 / profile.metadata.frequency : 1;
    per_weight_ = whole.weight > 0 ? per_sample * whole.samples / whole.weight : 0;
  }
  if (whole.samples > 0) per_sample_ = per_weight_ * whole.weight / whole.samples;
}

}  // namespace hotline
