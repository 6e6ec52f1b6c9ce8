#include <algorithm>

#include <fmt/core.h>

#include "report/findings/rules/rules.h"

namespace hotline {
namespace {

// How many of the threads are about as busy as the busiest.
double count_busy(const Tally<LabelsId>& threads) {
  const double busy = threads.of(threads.heaviest()) / 5;
  return static_cast<double>(std::ranges::count_if(
      threads.by_key(), [&](const auto& thread) { return thread.second >= busy; }));
}

void blame_slice(const Allocation::Slice& slice, const Evidence::Test& is_wanted,
                 LineTally& blame) {
  for (const auto& [spent, seconds] : slice.parts) {
    if (is_wanted(*spent)) blame.add(spent->line, seconds);
  }
}

// The core-seconds that Python threads could have used, had they not taken turns.
struct Turns {
  double lost = 0;
  double most_threads = 0;
  LineTally blame;
  HashSet<LabelsId> threads;
};

void add_turns(const Evidence& evidence, const Allocation& allocation, size_t index,
               const Evidence::Test& runs_python, Turns& turns) {
  const Allocation::Slice& slice = allocation.slices[index];
  const Tally<LabelsId> steady = allocation.steady_threads(index, runs_python);
  std::map<uint32_t, Tally<LabelsId>> by_process;
  for (const auto& [thread, seconds] : steady.by_key()) {
    by_process[evidence.profile().labels(thread).pid].add(thread, seconds);
  }
  double free = std::max(0.0, allocation.cores * slice.length - slice.cpu_seconds);
  for (const auto& [pid, threads] : by_process) {
    // Together they keep just one core busy.
    const double cores = threads.total() / slice.length;
    const double count = count_busy(threads);
    if (count < 2 || cores < 0.75 || cores > 1.25) continue;
    const double lost = std::min(free, count * slice.length - threads.total());
    free -= lost;
    turns.lost += lost;
    turns.most_threads = std::max(turns.most_threads, count);
    for (const auto& [thread, seconds] : threads.by_key()) turns.threads.insert(thread);
  }
  blame_slice(
      slice, [&](const Spent& spent) { return turns.threads.contains(spent.labels); }, turns.blame);
}

}  // namespace

MaybeFinding find_oversubscription(Evidence& evidence, const Cores& cores) {
  double crowded = 0;
  double at_stake = 0;
  double most_threads = 0;
  double their_cores = 0;
  LineTally blame;
  for (const Allocation& allocation : cores.allocations()) {
    for (size_t index = 0; index < cores.slice_count() && allocation.cores > 0; ++index) {
      const Allocation::Slice& slice = allocation.slices[index];
      if (slice.cpu_seconds < 0.8 * allocation.cores * slice.length) continue;
      const double threads =
          count_busy(allocation.steady_threads(index, [](const Spent&) { return true; }));
      if (threads < std::max(1.5 * allocation.cores, allocation.cores + 2)) continue;
      crowded += slice.cpu_seconds;
      // That is the part of the threads' time in which they stand in line for a core.
      at_stake += slice.cpu_seconds * (1 - allocation.cores / threads);
      if (threads > most_threads) their_cores = allocation.cores;
      most_threads = std::max(most_threads, threads);
      blame_slice(slice, is_work, blame);
    }
  }
  if (!evidence.is_enough(at_stake, 2 * Evidence::least_share)) return {};
  // Threads wait for others that have no core, and that is no fault of their own.
  for (const Activity activity : {Activity::Spin, Activity::Mpi, Activity::Python}) {
    evidence.claim(is(activity),
                   evidence.activities()[activity] * crowded / evidence.activities().total());
  }
  Finding finding = evidence.finding("oversubscribed", blame, at_stake);
  finding.text = fmt::format("Up to {} busy threads compete for {} core{}.", most_threads,
                             their_cores, their_cores == 1 ? "" : "s");
  finding.advice =
      "Start no more workers than there are cores. If each worker starts threads of its own, set "
      "OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.";
  return finding;
}

MaybeFinding find_gil_contention(Evidence& evidence, const Cores& cores) {
  const auto has_python =
      evidence.through([](const Frame& frame) { return frame.kind == FrameKind::Interpreted; });
  const Tasks tasks(evidence);
  // The Python frames above a marker are those of another thread.
  const auto runs_python = [&](const Spent& spent) {
    const std::optional<FrameId> task = tasks(spent);
    return spent.activity == Activity::Python ||
           (has_python(spent) && task &&
            evidence.profile().frame(*task).kind == FrameKind::Interpreted);
  };
  Turns turns;
  for (const Allocation& allocation : cores.allocations()) {
    for (size_t index = 0; index < cores.slice_count(); ++index) {
      if (allocation.slices[index].length > 0)
        add_turns(evidence, allocation, index, runs_python, turns);
    }
  }
  // With --wall the waiting has samples of its own.
  const bool is_measured = evidence.profile().metadata.wall;
  const double seconds = is_measured ? evidence.activities()[Activity::Gil] : turns.lost;
  const double idle = is_measured ? 0 : seconds;
  if (!evidence.is_enough(seconds, 2 * Evidence::least_share, idle)) return {};

  if (turns.blame.total() == 0) turns.blame = evidence.tally(is(Activity::Gil));
  Finding finding = evidence.finding("gil", turns.blame, seconds, idle);
  finding.text = is_measured ? "Threads wait for Python's GIL."
                             : fmt::format(
                                   "{} threads take turns and together keep only one core busy, as "
                                   "they do when each needs Python's GIL.",
                                   turns.most_threads);
  const bool is_compiled =
      finding.line && evidence.profile().frame(*finding.line).kind == FrameKind::Jit;
  finding.advice = is_compiled ? "Add nogil=True to the Numba decorator."
                               : "Use processes, as with ProcessPoolExecutor, or move the work "
                                 "into code that releases the GIL.";
  evidence.claimed_idle_seconds += turns.lost;
  evidence.claim([&](const Spent& spent) { return turns.threads.contains(spent.labels); },
                 turns.blame.total());
  return finding;
}

}  // namespace hotline
