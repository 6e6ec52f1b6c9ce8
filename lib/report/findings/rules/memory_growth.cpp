#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "report/findings/rules/rules.h"
#include "report/text_style.h"

namespace hotline {
namespace {

using Snapshots = std::span<const MemorySeries::Snapshot>;

// A program that fills its arrays grows too, so a run must be long enough to have done more.
constexpr Duration shortest_growth = std::chrono::seconds(3);
constexpr double least_growth_bytes = 50e6;
constexpr double least_share_of_peak = 0.1;
constexpr size_t parts_of_a_run = 4;

// How much it grew, or 0 unless it grew in each part of the run and never fell by more than the
// snapshots' own error. The run ends at its peak, as a program frees its memory when it exits.
double steady_growth_of(std::span<const double> bytes, Snapshots snapshots) {
  const double growth = bytes.back() - bytes.front();
  const double tolerance = std::max(0.03 * growth, 4e6);
  const auto start = snapshots.front().time;
  const double length = seconds_in(snapshots.back().time - start);
  std::array<double, parts_of_a_run> gains{};
  double highest = bytes.front();
  for (size_t i = 1; i < bytes.size(); ++i) {
    if (bytes[i] < highest - tolerance) return 0;
    const auto part =
        static_cast<size_t>(seconds_in(snapshots[i].time - start) / length * parts_of_a_run);
    gains[std::min(part, parts_of_a_run - 1)] += bytes[i] - bytes[i - 1];
    highest = std::max(highest, bytes[i]);
  }
  // The first part may go to imports and set-up.
  const auto is_enough = [&](double gain) { return gain >= 0.05 * growth; };
  return std::all_of(gains.begin() + 1, gains.end(), is_enough) ? growth : 0;
}

// From the first to the largest, if that is near the end and the run is long enough.
Snapshots snapshots_to_judge(const MemorySeries& series) {
  const Snapshots all = series.snapshots();
  if (all.empty()) return {};
  const auto peak = std::ranges::max_element(all, {}, &MemorySeries::Snapshot::total);
  const Duration to_peak = peak->time - all.front().time;
  const Duration after_peak = all.back().span.end - peak->time;
  if (to_peak < shortest_growth || after_peak > to_peak / 4) return {};
  return {all.begin(), peak + 1};
}

}  // namespace

MaybeFinding find_memory_growth(const Evidence& evidence) {
  const Profile& profile = evidence.profile();
  LineTally growth;  // In bytes, over all ranks.
  double seconds = 0;
  for (const auto& [id, series] : profile.memory) {
    const Snapshots snapshots = snapshots_to_judge(series);
    std::map<FrameId, std::vector<double>> by_line;
    for (size_t i = 0; i < snapshots.size(); ++i) {
      for (const auto& [entry, bytes] : snapshots[i].holdings) {
        const std::optional<FrameId> line = evidence.lines()[profile.entries()[entry].stack];
        if (!line) continue;
        by_line.try_emplace(*line, snapshots.size()).first->second[i] += static_cast<double>(bytes);
      }
    }
    for (const auto& [line, bytes] : by_line) {
      const double gain = steady_growth_of(bytes, snapshots);
      if (gain <= 0) continue;
      growth.add(line, gain);
      seconds = std::max(seconds, seconds_in(snapshots.back().time - snapshots.front().time));
    }
  }

  const std::optional<FrameId> line = growth.heaviest();
  const double gain = growth.of(line);
  if (gain < least_growth_bytes) return std::nullopt;
  const auto peak = static_cast<double>(peak_of(profile.memory).bytes);
  if (gain < least_share_of_peak * peak) return std::nullopt;
  return Finding{
      .kind = std::string(memory_growth_kind),
      .share = std::min(gain / peak, 1.0),
      .line = line,
      .text = fmt::format("The memory of this line only grows: by {} in {}, or {} a minute. The "
                          "whole run has reached {}.",
                          bytes_text(gain), seconds_text(seconds), bytes_text(60 * gain / seconds),
                          bytes_text(peak)),
      .advice =
          "Unless all of it is needed later, drop what the line makes once it has been used, "
          "or write it to a file. Look for a list, a cache or a view that keeps it alive."};
}

}  // namespace hotline
