#include "report/time/phases.h"

#include <algorithm>
#include <map>

#include "profile/operations/time_span.h"
#include "report/source/user_lines.h"
#include "report/time/change_points.h"

namespace hotline {
namespace {

// A phase lasts at least the shorter of these two.
constexpr Duration always_long_enough = std::chrono::seconds(2);
constexpr int most_phases_of_equal_length = 20;

// For each entry, a number for the user's calls that lead to it. Two acts of a program can spend
// their time in one helper, so its line alone would not tell them apart. Rare paths count as their
// callers', or each would look like a change.
std::vector<uint32_t> user_paths_of(const Profile& profile) {
  struct Path {
    uint32_t caller = 0;
    double samples = 0;
  };
  const bool has_user_code = std::ranges::any_of(profile.frames(), &Frame::mine);
  std::vector<Path> paths(1);
  HashMap<std::pair<uint32_t, FrameId>, uint32_t> known;
  std::vector<uint32_t> path_of_stack(profile.stack_count());
  for (size_t id = 1; id < path_of_stack.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    uint32_t& path = path_of_stack[id] =
        path_of_stack[static_cast<size_t>(profile.caller_of(stack))];
    if (has_user_code && !profile.frame(profile.leaf_of(stack)).mine) continue;
    const auto [found, is_new] = known.try_emplace({path, profile.leaf_of(stack)}, paths.size());
    if (is_new) paths.push_back({path});
    path = found->second;
  }
  for (const Profile::Entry& entry : profile.entries()) {
    paths[path_of_stack[static_cast<size_t>(entry.stack)]].samples += entry.cost.samples;
  }
  for (size_t id = paths.size(); --id > 0;) paths[paths[id].caller].samples += paths[id].samples;

  const double rare = std::max(20.0, profile.total().samples / 2000);
  std::vector<uint32_t> shown(paths.size());
  for (uint32_t id = 1; id < paths.size(); ++id) {
    shown[id] = paths[id].samples < rare ? shown[paths[id].caller] : id;
  }
  std::vector<uint32_t> result;
  result.reserve(profile.entries().size());
  for (const Profile::Entry& entry : profile.entries()) {
    result.push_back(shown[path_of_stack[static_cast<size_t>(entry.stack)]]);
  }
  return result;
}

// The interval at which each phase begins.
std::vector<int64_t> phase_starts(const Profile& profile, const Activities& activities) {
  const Timeline& timeline = profile.timeline();
  const Duration length = extent_of(profile).length();
  const int64_t first = timeline.interval_at({});
  // Long sleep at either end, which has no samples, is not bound by the timeline's size.
  const int64_t count = timeline.interval_at(length) - first + 1;
  const int64_t step = (count - 1) / Timeline::most_intervals + 1;
  std::vector<SampleCounts> intervals((count - 1) / step + 1);
  const std::vector<uint32_t> paths = user_paths_of(profile);
  for (const Timeline::Cell& cell : timeline.cells()) {
    const auto activity = static_cast<size_t>(activities[profile.entries()[cell.entry].stack]);
    const auto key = static_cast<uint32_t>(paths[cell.entry] * activity_names.size() + activity);
    intervals[std::clamp<int64_t>(cell.interval - first, 0, count - 1) / step][key] +=
        cell.cost.samples;
  }
  const Duration shortest = std::min(always_long_enough, length / most_phases_of_equal_length);
  const size_t least_intervals = shortest / (step * timeline.interval()) + 1;
  std::vector<int64_t> starts;
  for (const size_t index : find_change_points(intervals, least_intervals)) {
    starts.push_back(first + step * static_cast<int64_t>(index));
  }
  return starts;
}

}  // namespace

std::vector<Phase> phases_of(const Profile& profile) {
  const Timeline& timeline = profile.timeline();
  const Activities activities(profile);
  const std::vector<int64_t> starts = phase_starts(profile, activities);
  const UserLines lines(profile);
  const Seconds seconds(profile);

  std::vector<Phase> phases(starts.size());
  std::vector<std::map<FrameId, double>> seconds_by_line(starts.size());
  for (const Timeline::Cell& cell : timeline.cells()) {
    const size_t index =
        std::upper_bound(starts.begin() + 1, starts.end(), cell.interval) - starts.begin() - 1;
    const StackId stack = profile.entries()[cell.entry].stack;
    const double spent = seconds.of(timeline.values_of(cell));
    phases[index].activities[activities[stack]] += spent;
    if (!is_asleep(profile, stack)) phases[index].cpu_seconds += spent;
    if (const auto line = lines[stack]) seconds_by_line[index][*line] += spent;
  }

  const WallSpan extent = extent_of(profile);
  const MemoryHistory memory = profile.resident_memory();
  const auto start_of = [&](size_t index) {
    if (index == starts.size()) return extent.end;
    return std::clamp(extent.start + timeline.start_of(starts[index]), extent.start, extent.end);
  };
  for (size_t index = 0; index < phases.size(); ++index) {
    Phase& phase = phases[index];
    phase.span = {start_of(index), start_of(index + 1)};
    phase.resident_bytes = memory.peak_in(phase.span);
    for (const auto& [line, spent] : seconds_by_line[index]) {
      if (spent <= phase.seconds_of_line) continue;
      phase.line = line;
      phase.seconds_of_line = spent;
    }
  }
  return phases;
}

}  // namespace hotline
