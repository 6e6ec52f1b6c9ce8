#include "sampling/threads/proc_rescan.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "access/process_status.h"
#include "access/task_stat.h"

namespace hotline {
namespace {

// A rescan reads a file for each thread, and makes the recorder read more. So rescans are spaced
// out, to take at most 1% of a CPU.
constexpr Duration least_time_between_scans = std::chrono::milliseconds(100);
constexpr int interval_per_time_spent_scanning = 100;

}  // namespace

void ProcRescan::note(const RecordGap& gap) {
  const pid_t pid = gap.pid;
  if (gap.late_thread == pid) {  // A new process cannot wait: its samples need its code.
    // With inherited counters, the exec() may yet turn out to have a record.
    const auto stat = gap.attachment.plan.is_inherited() ? std::nullopt : read_task_stat(pid);
    if (stat && stat->has_executed)
      deliver_({.pid = pid, .tid = pid, .what = Executed{stat->name}});
    rescan(pid, gap.attachment);
  } else {
    pending_[pid] = gap.attachment;
  }
  if (gap.late_thread && !threads_.contains(*gap.late_thread)) {
    deliver_({.pid = pid, .tid = *gap.late_thread, .what = ThreadExited{}});
  }
}

void ProcRescan::rescan_pending() {
  if (pending_.empty() || Clock::now() < next_scan_) return;
  const Duration cpu_time_before = thread_cpu_time();
  for (const auto& [pid, attachment] : std::exchange(pending_, {})) rescan(pid, attachment);
  const Duration pause = interval_per_time_spent_scanning * (thread_cpu_time() - cpu_time_before);
  next_scan_ = Clock::now() + std::max(pause, least_time_between_scans);
}

void ProcRescan::forget_descendants_of(pid_t root) {
  std::erase_if(pending_, [root](const auto& entry) { return entry.second.root == root; });
}

void ProcRescan::rescan(pid_t process, const Attachment& attachment) {
  struct Found {
    pid_t pid = 0;
    pid_t parent = 0;
    Attachment attachment;
  };
  for (std::vector<Found> waiting{{process, 0, attachment}}; !waiting.empty();) {
    const Found found = std::move(waiting.back());
    waiting.pop_back();
    if (!add_missing_threads(found.pid, found.attachment)) continue;
    deliver_({.pid = found.pid, .tid = found.pid, .what = RanUnobserved{found.parent}});
    for (const pid_t child : children_of(found.pid)) {
      // A notebook starts its profiler as its own child.
      if (child == ::getpid() || threads_.contains(child)) continue;
      if (auto own = threads_.attachment_for_child(child, found.attachment)) {
        waiting.push_back({child, found.pid, std::move(*own)});
      }
    }
  }
}

// Says whether any thread of the process is followed now.
bool ProcRescan::add_missing_threads(pid_t pid, const Attachment& attachment) {
  bool is_followed = false;
  for (const pid_t tid : threads_of(pid)) {
    // A thread that we missed may have started another since the list was read, so rescan again.
    if (!threads_.contains(tid) && threads_.add_late({pid, tid}, attachment))
      pending_[pid] = attachment;
    is_followed |= threads_.contains(tid);
  }
  return is_followed;
}

}  // namespace hotline
