#include "report/findings/cores.h"

#include <algorithm>

#include "report/findings/explanation.h"

namespace hotline {
namespace {

// Long enough for each of a few threads that take turns to have samples in it.
constexpr double least_samples_in_a_slice = 40;

void count_cores(Allocation& allocation) {
  std::set<int> cpus;
  uint32_t allotted = 0;
  for (const auto* process : allocation.processes) {
    cpus.insert(process->second.cpus.begin(), process->second.cpus.end());
    allotted = std::max(allotted, process->second.allotted_cpus);
  }
  // Not every cluster confines a job to its cores.
  allocation.cores =
      static_cast<double>(allotted > 0 ? std::min<size_t>(allotted, cpus.size()) : cpus.size());
}

// Gives each slice the time in which any of the processes lived. `bounds` has one more than slices.
void measure_slices(Allocation& allocation, std::span<const WallClock::time_point> bounds) {
  std::vector<WallSpan> lives;
  lives.reserve(allocation.processes.size());
  for (const auto* process : allocation.processes) lives.push_back(process->second.lifetime());
  std::ranges::sort(lives, {}, &WallSpan::start);
  WallClock::time_point counted = bounds.front();
  for (const WallSpan& life : lives) {
    for (size_t i = 0; i < allocation.slices.size(); ++i) {
      const Duration inside =
          std::min(life.end, bounds[i + 1]) - std::max({life.start, counted, bounds[i]});
      allocation.slices[i].length += seconds_in(std::max(inside, Duration()));
    }
    counted = std::max(counted, life.end);
  }
}

}  // namespace

Tally<LabelsId> Allocation::steady_threads(size_t slice, const Evidence::Test& is_wanted) const {
  Tally<LabelsId> steady;
  if (slices.size() < 2) return steady;
  // The last slice has no next.
  HashSet<LabelsId> in_neighbour;
  for (const auto& [spent, seconds] :
       slices[slice + 1 < slices.size() ? slice + 1 : slice - 1].parts) {
    if (is_wanted(*spent)) in_neighbour.insert(spent->labels);
  }
  for (const auto& [spent, seconds] : slices[slice].parts) {
    if (in_neighbour.contains(spent->labels) && is_wanted(*spent))
      steady.add(spent->labels, seconds);
  }
  return steady;
}

Cores::Cores(const Evidence& evidence) : seconds_per_sample_(evidence.seconds().per_sample()) {
  const Profile& profile = evidence.profile();
  const Timeline& timeline = profile.timeline();
  const WallSpan extent = extent_of(profile);
  const bool is_timed = has_times(profile) && !timeline.empty();
  const int64_t first = timeline.interval_at({});
  const int64_t intervals = timeline.interval_at(extent.length()) - first + 1;
  if (is_timed) {
    const double by_samples =
        seconds_in(extent.length()) / (least_samples_in_a_slice * evidence.seconds().per_sample());
    slice_count_ = static_cast<size_t>(std::clamp<double>(
        std::min<double>(by_samples, static_cast<double>(intervals)), 1, most_slices_of_a_run));
  }
  if (is_timed && timeline.is_thinned) {
    seconds_per_sample_ =
        std::max(seconds_per_sample_,
                 2 * evidence.activities().total() / static_cast<double>(timeline.cells().size()));
  }
  const auto count = static_cast<int64_t>(slice_count_);
  std::vector<WallClock::time_point> bounds = {extent.start};
  for (int64_t i = 1; i < count; ++i) {
    bounds.push_back(extent.start + timeline.start_of(first + (i * intervals + count - 1) / count));
  }
  bounds.push_back(extent.end);

  std::map<std::pair<std::string_view, std::string_view>, size_t> indices;
  const auto index_of = [&](const Labels& labels) {
    const auto [found, is_new] =
        indices.try_emplace({labels.host, labels.job}, allocations_.size());
    if (is_new)
      allocations_.push_back(
          {.job = labels.job, .slices = std::vector<Allocation::Slice>(slice_count_)});
    return found->second;
  };
  for (const auto& process : profile.processes)
    allocations_[index_of(process.first)].processes.push_back(&process);
  std::vector<std::optional<size_t>> allocation_of(profile.labels_count());
  const auto add = [&](size_t entry, size_t slice, const Values& values) {
    const Spent& spent = evidence.spent()[entry];
    if (is_asleep(profile, spent.stack)) return;
    std::optional<size_t>& index = allocation_of[static_cast<size_t>(spent.labels)];
    if (!index) index = index_of(profile.labels(spent.labels));
    Allocation::Slice& into = allocations_[*index].slices[slice];
    into.cpu_seconds +=
        into.parts.emplace_back(Allocation::Part{&spent, evidence.seconds().of(values)}).seconds;
  };
  if (is_timed) {
    for (const Timeline::Cell& cell : timeline.cells()) {
      add(cell.entry,
          std::clamp<int64_t>(cell.interval - first, 0, intervals - 1) * count / intervals,
          timeline.values_of(cell));
    }
  } else {
    for (size_t i = 0; i < profile.entries().size(); ++i)
      add(i, 0, profile.values_of(profile.entries()[i]));
  }
  for (Allocation& allocation : allocations_) {
    count_cores(allocation);
    measure_slices(allocation, bounds);
  }
}

double Cores::allowed() const {
  // Allocations on several hosts add up, and jobs that follow each other do not.
  double most = 0;
  for (size_t slice = 0; slice < slice_count_; ++slice) {
    double longest = 0;
    for (const Allocation& each : allocations_)
      longest = std::max(longest, each.slices[slice].length);
    double cores = 0;
    for (const Allocation& each : allocations_) {
      if (each.slices[slice].length > longest / 2) cores += each.cores;
    }
    most = std::max(most, cores);
  }
  return most;
}

Tasks::Tasks(const Evidence& evidence) : tasks_(evidence.profile().stack_count()) {
  const Profile& profile = evidence.profile();
  // For each stack: the user's first frame on the thread that ran it.
  struct Start {
    std::optional<FrameId> frame;
    bool follows_marker = false;
  };
  std::vector<Start> starts(profile.stack_count());
  for (size_t id = 1; id < starts.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = evidence.leaf_of(stack);
    Start& start = starts[id] = starts[static_cast<size_t>(profile.caller_of(stack))];
    if (is_marker(frame, markers::meanwhile) || is_marker(frame, markers::worker)) {
      start = {.follows_marker = true};
    } else if (frame.mine && frame.shows_line() && !start.frame) {
      start.frame = profile.leaf_of(stack);
    }
  }
  HashSet<FrameId> task_frames;
  for (const Spent& spent : evidence.spent()) {
    const auto& [frame, follows_marker] = starts[static_cast<size_t>(spent.stack)];
    const Labels& labels = profile.labels(spent.labels);
    if (frame && (follows_marker || labels.tid != labels.pid)) task_frames.insert(*frame);
  }
  for (size_t id = 1; id < tasks_.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    if (!starts[id].frame) continue;
    tasks_[id] = tasks_[static_cast<size_t>(profile.caller_of(stack))];
    if (!tasks_[id] && task_frames.contains(profile.leaf_of(stack)))
      tasks_[id] = profile.leaf_of(stack);
  }
}

std::optional<FrameId> Tasks::operator()(const Spent& spent) const {
  return is_work(spent) ? tasks_[static_cast<size_t>(spent.stack)] : std::nullopt;
}

}  // namespace hotline
