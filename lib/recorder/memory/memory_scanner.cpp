#include "recorder/memory/memory_scanner.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

constexpr Duration shortest_poll_interval = std::chrono::milliseconds(5);
constexpr int pause_after_poll = 100;  // Each pause is a multiple of the CPU time that was spent.
constexpr int pause_at_a_peak = 2;
constexpr int pause_while_rising = 20;
constexpr int pause_otherwise = 100;

bool is_clearly_above(uint64_t bytes, uint64_t height) {
  return bytes > height + std::max(height / 100, uint64_t{1} << 20);
}

}  // namespace

void MemoryScanner::note_fault(ProcessId process, const Touch& fault) {
  watched_[process].busy_regions.insert(fault.address.value() / PageScanner::region_bytes);
  has_changed_ = true;
  if (fault.kind == Touch::Kind::SpacedFault) faulted_bytes_ += bytes_swept_before(fault);
}

int MemoryScanner::pause_for(std::span<const MemorySubject> subjects) {
  std::map<ProcessId, Watched> live;
  uint64_t sum = 0;
  uint64_t sum_before = 0;
  bool needs_first_scan = false;
  is_rising_ = false;
  for (const MemorySubject& subject : subjects) {
    const ProcessId id = subject.root.thread->process;
    Watched& process = live[id] = std::move(watched_[id]);
    const MemoryCounts before = std::exchange(process.counts, subject.proc->memory_counts());
    sum += process.counts.resident;
    sum_before += before.resident;
    has_changed_ |= process.counts.resident != before.resident;
    is_rising_ |= process.is_scanned && is_clearly_above(process.counts.resident, process.highest);
    needs_first_scan |= subject.predates_recording && !process.is_scanned;
  }
  has_changed_ |= live.size() != watched_.size();
  watched_ = std::move(live);
  is_rising_ |= is_clearly_above(sum, highest_sum_);

  if (needs_first_scan || (is_rising_ && sum <= sum_before)) return pause_at_a_peak;
  // The counts have a shared page once for each process, so they do not rise when a write copies
  // it.
  const bool may_have_copied = shares_pages_ && is_clearly_above(sum + faulted_bytes_, sum);
  if (is_rising_ || may_have_copied) return pause_while_rising;
  // A scan gets in the way of a process that is busy unmapping, and is out of date at once.
  const bool is_falling = is_clearly_above(sum_before, sum);
  return has_changed_ && !is_falling ? pause_otherwise : 0;
}

std::optional<MemoryScan> MemoryScanner::poll(std::span<const MemorySubject> subjects) {
  const Duration cpu_time_before = thread_cpu_time();
  const int pause = pause_for(subjects);
  const Duration cpu_time_between = thread_cpu_time();
  const Timestamp now = host_.now();
  next_poll_ = now + std::max(shortest_poll_interval,
                              pause_after_poll * (cpu_time_between - cpu_time_before));
  if (pause == 0 || now < last_scan_ + pause * scan_cost_) return std::nullopt;

  MemoryScan made = scan(subjects);
  scan_cost_ = thread_cpu_time() - cpu_time_between;
  last_scan_ = made.end;
  has_changed_ = false;
  return made;
}

// Between vfork() and exec(), a child shows its parent's very pages. One that fork() made starts
// without most of those of files.
bool MemoryScanner::borrows_memory(const MemorySubject& subject) const {
  const ObservedThread& thread = *subject.root.thread;
  const auto parent =
      thread.ancestors.empty() ? watched_.end() : watched_.find(thread.ancestors[0]);
  if (parent == watched_.end()) return false;
  const MemoryCounts& own = watched_.at(thread.process).counts;
  const MemoryCounts& theirs = parent->second.counts;
  return own.mapped == theirs.mapped && own.of_files == theirs.of_files &&
         !is_clearly_above(own.resident, theirs.resident) &&
         !is_clearly_above(theirs.resident, own.resident);
}

MemoryScan MemoryScanner::scan(std::span<const MemorySubject> subjects) {
  MemoryScan scan{.start = host_.now(), .wall_time = host_.wall_now()};
  PageScanner scanner;
  uint64_t sum = 0;
  uint64_t found = 0;
  for (const MemorySubject& subject : subjects) {
    Watched& process = watched_.at(subject.root.thread->process);
    sum += process.counts.resident;
    process.highest = std::max(process.highest, process.counts.resident);
    process.is_scanned = true;
    if (process.counts.resident == 0 || borrows_memory(subject)) continue;

    ResidentPages pages = scanner.scan(*subject.proc, process.busy_regions);
    process.busy_regions.clear();
    found += pages.file_bytes + pages.unlocated_bytes;
    for (const ResidentPages::Chunk& chunk : pages.chunks) {
      process.busy_regions.insert(chunk.number * ResidentPages::chunk_bytes /
                                  PageScanner::region_bytes);
      found += chunk.bytes;
    }
    scan.processes.push_back({subject.root, group_of_(subject.root.thread->labels),
                              subject.predates_recording, std::move(pages)});
  }
  shares_pages_ = subjects.size() > 1 && is_clearly_above(sum, found);
  faulted_bytes_ = 0;
  highest_sum_ = std::max(highest_sum_, sum);
  peak_bytes_ = std::max(peak_bytes_, found);
  scan.end = host_.now();
  return scan;
}

void MemoryScanner::restart() {
  highest_sum_ = 0;
  for (Watched& process : watched_ | std::views::values) process.highest = 0;
}

}  // namespace hotline
