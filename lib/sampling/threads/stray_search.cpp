#include "sampling/threads/stray_search.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "access/process_status.h"
#include "access/task_stat.h"

namespace hotline {
namespace {

// Looking into a process reads a file for each of its threads, and the recorder then reads more.
constexpr Duration least_time_between_searches = std::chrono::milliseconds(100);
constexpr int interval_per_time_spent_searching = 100;

}  // namespace

void StraySearch::note(const BlindSpot& spot) {
  const pid_t pid = spot.pid;
  if (spot.newcomer == pid) {  // A new process cannot wait: its samples need its code.
    // With inherited counters, the exec() may yet turn out to have a record.
    const auto stat = spot.lineage.plan.is_inherited() ? std::nullopt : read_task_stat(pid);
    if (stat && stat->has_executed)
      deliver_({.pid = pid, .tid = pid, .what = Executed{stat->name}});
    look_into(pid, spot.lineage);
  } else {
    suspects_[pid] = spot.lineage;
  }
  if (spot.newcomer && !threads_.contains(*spot.newcomer)) {
    deliver_({.pid = pid, .tid = *spot.newcomer, .what = ThreadExited{}});
  }
}

void StraySearch::look_into_suspects() {
  if (suspects_.empty() || Clock::now() < next_look_) return;
  const Duration cpu_time_before = thread_cpu_time();
  for (const auto& [pid, lineage] : std::exchange(suspects_, {})) look_into(pid, lineage);
  const Duration pause = interval_per_time_spent_searching * (thread_cpu_time() - cpu_time_before);
  next_look_ = Clock::now() + std::max(pause, least_time_between_searches);
}

void StraySearch::forget_descendants_of(pid_t root) {
  std::erase_if(suspects_, [root](const auto& entry) { return entry.second.root == root; });
}

void StraySearch::look_into(pid_t process, const Lineage& lineage) {
  struct Found {
    pid_t pid = 0;
    pid_t parent = 0;
    Lineage lineage;
  };
  for (std::vector<Found> waiting{{process, 0, lineage}}; !waiting.empty();) {
    const Found found = std::move(waiting.back());
    waiting.pop_back();
    if (!add_missing_threads(found.pid, found.lineage)) continue;
    deliver_({.pid = found.pid, .tid = found.pid, .what = RanUnobserved{found.parent}});
    for (const pid_t child : children_of(found.pid)) {
      // A notebook starts its profiler as its own child.
      if (child == ::getpid() || threads_.contains(child)) continue;
      if (auto own = threads_.late_lineage(child, found.lineage)) {
        waiting.push_back({child, found.pid, std::move(*own)});
      }
    }
  }
}

// Says whether any thread of the process is followed now.
bool StraySearch::add_missing_threads(pid_t pid, const Lineage& lineage) {
  bool is_followed = false;
  for (const pid_t tid : threads_of(pid)) {
    // It may have started another since the list was made.
    if (!threads_.contains(tid) && threads_.add_late({pid, tid}, lineage)) suspects_[pid] = lineage;
    is_followed |= threads_.contains(tid);
  }
  return is_followed;
}

}  // namespace hotline
