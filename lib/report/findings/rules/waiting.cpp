#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/known_libraries.h"
#include "report/findings/rules/rules.h"

namespace hotline {
namespace {

// Charges the seconds to the lines that were working in the slice.
void blame_meanwhile(const Allocation::Slice& slice, double seconds, LineTally& blame) {
  LineTally working;
  for (const auto& [spent, part] : slice.parts) {
    if (is_work(*spent)) working.add(spent->line, part);
  }
  for (const auto& [line, part] : working.by_key())
    blame.add(line, seconds * part / working.total());
  if (working.total() == 0) blame.add(std::nullopt, seconds);
}

bool is_warming_up(const Allocation::Slice& slice) {
  double warm_up = 0;
  for (const auto& [spent, seconds] : slice.parts) {
    if (spent->activity == Activity::Import || spent->activity == Activity::Compile)
      warm_up += seconds;
  }
  return warm_up > slice.cpu_seconds / 2;
}

// The workers of a pool of processes that were started, whether or not they ever got work.
double count_worker_processes(const Allocation& allocation, const Labels& worker) {
  std::vector<WallSpan> lives;
  WallSpan own;
  WallClock::time_point first = WallClock::time_point::max();
  for (const auto* process : allocation.processes) {
    const WallSpan life = process->second.lifetime();
    first = std::min(first, life.start);
    if (process->first.pid == worker.pid) own = life;
    if (process->first.command == worker.command) lives.push_back(life);
  }
  // They start and end together, and the program that starts them comes before.
  const Duration slack = own.length() / 10;
  const auto count = std::ranges::count_if(lives, [&](WallSpan life) {
    return life.start < own.start + slack && life.end > own.end - slack;
  });
  return static_cast<double>(count - (own.start > first + slack ? 0 : 1));
}

// The size of the pool that runs the user's code, and from which slice on it does. A library's own
// threads do not count: a serial program that once multiplies matrices has asked for no cores.
std::pair<double, size_t> pool_in(const Evidence& evidence, const Tasks& tasks,
                                  const Allocation& allocation) {
  const auto is_task = [&](const Spent& spent) { return tasks(spent).has_value(); };
  double size = 0;
  std::optional<size_t> first;
  for (size_t index = 0; index < allocation.slices.size(); ++index) {
    const Tally<LabelsId> threads = allocation.steady_threads(index, is_task);
    if (threads.total() == 0) continue;
    if (!first) first = index;
    size = std::max(size, static_cast<double>(threads.by_key().size()));
    const Labels& worker = evidence.profile().labels(threads.heaviest());
    if (worker.tid == worker.pid) size = std::max(size, count_worker_processes(allocation, worker));
  }
  return {std::min(size, allocation.cores), first.value_or(0)};
}

}  // namespace

MaybeFinding find_idle_cores(Evidence& evidence, const Cores& cores) {
  const Tasks tasks(evidence);
  LineTally blame;
  double had = 0;
  double used = 0;
  double length = 0;
  bool is_job = false;
  for (const Allocation& allocation : cores.allocations()) {
    const auto [taken, first] = allocation.job.empty() ? pool_in(evidence, tasks, allocation)
                                                       : std::pair(allocation.cores, size_t{0});
    if (taken < 2) continue;
    is_job |= !allocation.job.empty();
    for (const Allocation::Slice& slice : std::span(allocation.slices).subspan(first)) {
      if (is_warming_up(slice)) continue;
      had += taken * slice.length;
      used += slice.cpu_seconds;
      length += slice.length;
      blame_meanwhile(slice, std::max(0.0, taken * slice.length - slice.cpu_seconds), blame);
    }
  }
  const double idle = had - used - evidence.claimed_idle_seconds;
  if (!evidence.is_enough(idle, 5 * Evidence::least_share, idle)) return {};
  Finding finding = evidence.finding("idle-cores", blame, idle, idle);
  finding.text =
      fmt::format("Of the {:.0f} cores that {}, {:.1f} are busy on average{}.", had / length,
                  is_job ? "the job has on a host" : "the pool has taken", used / length,
                  finding.line ? ", and the others are idle while this line runs" : "");
  finding.advice = is_job ? "Ask the scheduler for fewer cores, or run this part in parallel."
                          : "Give the pool at least as many tasks as it has workers, and move this "
                            "line's work into them.";
  return finding;
}

MaybeFinding find_spinning(Evidence& evidence, const Cores& cores) {
  const double seconds = evidence.tally(is(Activity::Spin)).total();
  if (!evidence.is_enough(seconds, 2 * Evidence::least_share)) return {};
  LineTally blame;
  for (const Allocation& allocation : cores.allocations()) {
    for (const Allocation::Slice& slice : allocation.slices) {
      double spinning = 0;
      for (const auto& [spent, part] : slice.parts)
        spinning += spent->activity == Activity::Spin ? part : 0;
      blame_meanwhile(slice, spinning, blame);
    }
  }
  const auto is_most = [&](const std::function<bool(const Frame&)>& is_wanted) {
    return evidence.tally(both(is(Activity::Spin), evidence.through(is_wanted))).total() >
           seconds / 2;
  };
  Finding finding = evidence.finding("spin", blame, seconds);
  finding.text =
      "Threads of a pool spin: they burn CPU time waiting for work while this line runs.";
  if (is_most([](const Frame& frame) { return is_openblas_pool(frame.name); })) {
    finding.advice =
        "Set OPENBLAS_NUM_THREADS=1, unless your matrices are large and take most of the time.";
  } else if (is_most([](const Frame& frame) { return is_thread_pool(frame.module, frame.name); })) {
    finding.advice =
        "Give each parallel region more work, or use fewer threads. OMP_WAIT_POLICY=passive lets "
        "them sleep.";
  } else {
    finding.advice = "Give each task more work, or use fewer threads.";
  }
  return finding;
}

MaybeFinding find_communication(Evidence& evidence) {
  const LineTally blame = evidence.tally(is(Activity::Mpi));
  if (!evidence.is_enough(blame.total(), 4 * Evidence::least_share)) return {};
  Finding finding = evidence.finding("mpi", blame, blame.total());
  finding.text = "Ranks are inside MPI, and not because one of them is always late.";
  finding.advice = "Send fewer and larger messages, or give each rank more work by using fewer.";
  return finding;
}

}  // namespace hotline
