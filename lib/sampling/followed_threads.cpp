#include "sampling/followed_threads.h"

#include <algorithm>
#include <map>

#include "access/process_status.h"

namespace hotline {
namespace {

// Copying the page tables of a large process takes tens of milliseconds.
constexpr Duration longest_fork = std::chrono::milliseconds(100);

// A pass is repeated only for threads that were started by ones not yet reached.
constexpr int max_attach_passes = 16;

void accumulate(const ThreadCounters& thread, Counter::Reading& sum) {
  for (const Counter& counter : thread.counters) {
    const Counter::Reading reading = counter.read();
    sum.count += reading.count;
    sum.lost_records += reading.lost_records;
  }
}

}  // namespace

Result<void> FollowedThreads::follow(pid_t pid, FollowFrom from,
                                     const std::function<void()>& catch_up) {
  std::optional<RingLayout> layout;
  HashSet<pid_t> tried;  // A main thread that has ended stays listed.
  for (int pass = 0; pass < max_attach_passes; ++pass) {
    std::vector<pid_t> missing = threads_of(pid);
    if (missing.empty() && pass == 0) return failure("process {}", pid).caused_by(ESRCH);
    catch_up();
    std::erase_if(missing,
                  [&](pid_t tid) { return threads_.contains(tid) || tried.contains(tid); });
    if (missing.empty()) break;
    if (!layout) {
      const auto planned = factory_.plan(missing.size());
      if (!planned) return planned.error();
      layout = *planned;
    }
    for (const pid_t tid : missing) {
      tried.insert(tid);
      if (const auto added = add(pid, tid, pid, *layout, from); !added) {
        unfollow(pid);
        return added.error();
      }
      catch_up();
    }
  }
  return {};
}

Result<void> FollowedThreads::add(pid_t pid, pid_t tid, pid_t root, RingLayout layout,
                                  FollowFrom from) {
  auto counters = factory_.open(tid, layout, from);
  if (!counters) return counters.error().system_code == ESRCH ? Result<void>() : counters.error();
  Source source{std::move(*counters), root, Clock::now(), from == FollowFrom::Now};
  forget(tid);
  threads_[tid] = {pid, sources_.insert(sources_.end(), std::move(source))};
  if (from == FollowFrom::Now) adopted_.push_back({{pid, tid}, tid == pid && pid != root});
  return {};
}

// Gives its own counters to a thread that is already running, and to those it has started since.
void FollowedThreads::add_late(pid_t pid, pid_t tid, const Source& like) {
  if (stopped_) return;
  const pid_t root = like.root;
  const auto layout = like.counters.are_inherited() ? RingLayout::PerCpu : RingLayout::PerThread;
  const auto add_one = [&](pid_t thread) {
    const auto added = add(pid, thread, root, layout, FollowFrom::Now);
    if (!added) failure_ = added.error();
  };
  add_one(tid);
  if (layout == RingLayout::PerCpu && tid != pid) return;
  for (const pid_t other : threads_of(pid)) {
    if (!threads_.contains(other)) add_one(other);
  }
}

void FollowedThreads::unfollow(pid_t pid) {
  absl::erase_if(threads_, [&](const auto& entry) { return entry.second.source->root == pid; });
  for (auto source = sources_.begin(); source != sources_.end();) {
    const auto current = source++;
    if (current->root == pid) close(current);
  }
}

void FollowedThreads::stop() {
  stopped_ = true;
  for (const Source& source : sources_) {
    std::ranges::for_each(source.counters.counters, &Counter::disable);
  }
}

bool FollowedThreads::admit(const Record& record) {
  const Event& event = record.event;
  const auto writer = threads_.find(record.writer);
  if (writer != threads_.end() && record.counter != 0 &&
      !writer->second.source->counters.include(record.counter) &&
      event.time >= writer->second.source->opened) {
    if (const auto* sample = std::get_if<Sample>(&event.what)) repeated_weight_ += sample->weight;
    return false;
  }
  if (std::holds_alternative<ThreadStarted>(event.what)) on_start(event, record.writer);
  if (std::holds_alternative<Executed>(event.what)) on_exec(event.pid);
  if (std::holds_alternative<ThreadExited>(event.what)) forget(event.tid);
  if (std::holds_alternative<RecordsLost>(event.what)) recover_from_loss();
  return true;
}

void FollowedThreads::on_start(const Event& event, pid_t parent) {
  const auto known_parent = threads_.find(parent);
  if (known_parent == threads_.end()) return;
  const Sources::iterator source = known_parent->second.source;
  // Only one fork at a time can be under way in a thread.
  const bool in_doubt =
      std::exchange(source->may_be_forking, false) && event.time < source->opened + longest_fork;
  if (threads_.contains(event.tid)) return;  // It was listed before we read of its start.
  if (source->counters.are_inherited()) threads_[event.tid] = {event.pid, source};
  if (!source->counters.are_inherited() || in_doubt) add_late(event.pid, event.tid, *source);
}

// A thread that calls exec() takes the id of the main thread, after all others have ended.
void FollowedThreads::on_exec(pid_t pid) {
  if (threads_.contains(pid)) return;
  const auto caller =
      std::ranges::find_if(threads_, [&](const auto& entry) { return entry.second.pid == pid; });
  if (caller == threads_.end()) return;
  const Thread thread = caller->second;
  threads_.erase(caller);
  threads_[pid] = thread;
}

void FollowedThreads::forget(pid_t tid) {
  const auto thread = threads_.extract(tid);
  // Inherited counters stay open for the descendants.
  if (thread && !thread.mapped().source->counters.are_inherited()) close(thread.mapped().source);
}

void FollowedThreads::close(Sources::iterator source) {
  accumulate(source->counters, closed_);
  sources_.erase(source);
}

// Starts and exits may be among the lost records.
void FollowedThreads::recover_from_loss() {
  std::map<pid_t, std::vector<pid_t>> known;
  for (const auto& [tid, thread] : threads_) known[thread.pid].push_back(tid);
  for (const auto& [pid, tids] : known) {
    const std::vector<pid_t> live = threads_of(pid);
    const Sources::iterator source = threads_.at(tids.front()).source;
    for (const pid_t tid : live) {
      if (!source->counters.are_inherited() && !threads_.contains(tid)) add_late(pid, tid, *source);
    }
    for (const pid_t tid : tids) {
      if (!std::ranges::binary_search(live, tid)) forget(tid);
    }
  }
}

void FollowedThreads::drain_rings(const RecordVisitor& visit) {
  for (PerfRing& ring : factory_.cpu_rings()) ring.drain(visit);
  for (Source& source : sources_) {
    if (source.counters.ring) source.counters.ring->drain(visit);
  }
}

Counter::Reading FollowedThreads::read_counters() const {
  Counter::Reading sum = closed_;
  for (const Source& source : sources_) accumulate(source.counters, sum);
  sum.count -= std::min(sum.count, repeated_weight_);
  return sum;
}

}  // namespace hotline
