#include "profile/usage.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace hotline {

MemoryHistory MemoryHistory::sum_of(std::span<const MemoryHistory* const> parts) {
  // Unsigned differences wrap around, and so add up right.
  std::vector<Reading> changes;
  for (const MemoryHistory* part : parts) {
    uint64_t before = 0;
    for (const auto& [time, bytes] : part->readings_) {
      changes.push_back({time, bytes - std::exchange(before, bytes)});
    }
  }
  std::ranges::sort(changes, {}, &Reading::time);
  MemoryHistory sum;
  for (const auto& [time, change] : changes) {
    std::vector<Reading>& readings = sum.readings_;
    if (readings.empty() || readings.back().time != time) {
      readings.push_back({time, readings.empty() ? 0 : readings.back().bytes});
    }
    readings.back().bytes += change;
  }
  return sum;
}

void MemoryHistory::add(WallClock::time_point time, uint64_t bytes) {
  if (!readings_.empty() && time <= readings_.back().time) {
    time = readings_.back().time;
    readings_.pop_back();
  }
  if (bytes != (readings_.empty() ? 0 : readings_.back().bytes)) readings_.push_back({time, bytes});
  if (readings_.size() > most_readings) {
    coarsen((time - readings_.front().time) / static_cast<int64_t>(most_readings / 4));
  }
}

void MemoryHistory::coarsen(Duration interval) {
  const std::vector<Reading> fine = std::exchange(readings_, {});
  for (auto first = fine.begin(); first != fine.end();) {
    const auto end = std::find_if(std::next(first), fine.end(), [&](const Reading& each) {
      return each.time - first->time > interval;
    });
    const auto peak = std::ranges::max_element(first, end, {}, &Reading::bytes);
    readings_.push_back({first->time, peak->bytes});
    if (std::next(peak) != end) readings_.push_back(*std::prev(end));
    first = end;
  }
}

uint64_t MemoryHistory::peak_in(WallSpan span) const {
  auto reading = std::ranges::upper_bound(readings_, span.start, {}, &Reading::time);
  uint64_t peak = reading == readings_.begin() ? 0 : std::prev(reading)->bytes;
  for (; reading != readings_.end() && reading->time < span.end; ++reading) {
    peak = std::max(peak, reading->bytes);
  }
  return peak;
}

void ProcessUsage::allow_cpus(std::span<const int> sorted) {
  std::vector<int> both;
  std::ranges::set_union(cpus, sorted, std::back_inserter(both));
  cpus = std::move(both);
}

void ProcessUsage::merge(const ProcessUsage& other) {
  // The daemon's windows follow each other to within rounding. Their readings must not add up.
  const bool is_later = lifetime().start <= other.lifetime().start;
  const MemoryHistory later = is_later ? other.memory : std::exchange(memory, other.memory);
  for (const auto& [time, bytes] : later.readings()) memory.add(time, bytes);
  allow_cpus(other.cpus);
  allotted_cpus = std::max(allotted_cpus, other.allotted_cpus);
}

ProcessUsage ProcessUsage::within(WallSpan span) const {
  ProcessUsage part{.cpus = cpus, .allotted_cpus = allotted_cpus};
  for (const auto& [time, bytes] : memory.readings()) {
    if (time < span.end) part.memory.add(std::max(time, span.start), bytes);
  }
  part.memory.add(span.end, 0);
  return part;
}

WallSpan ProcessUsage::lifetime() const {
  const std::span readings = memory.readings();
  return readings.empty() ? WallSpan() : WallSpan{readings.front().time, readings.back().time};
}

}  // namespace hotline
