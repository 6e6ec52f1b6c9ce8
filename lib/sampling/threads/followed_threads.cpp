#include "sampling/threads/followed_threads.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "access/cgroup.h"
#include "access/process_status.h"
#include "access/task_stat.h"

namespace hotline {
namespace {

// Copying the page tables of a large process takes tens of milliseconds.
constexpr Duration longest_fork = std::chrono::milliseconds(100);

// Threads that have no counters yet can start more threads while we attach. Another pass finds
// those.
constexpr int max_attach_passes = 16;

}  // namespace

Result<pid_t> FollowedThreads::follow(pid_t pid, FollowFrom from,
                                      const std::function<void()>& catch_up) {
  std::optional<Attachment> attachment;
  HashSet<pid_t> tried;  // A main thread that has ended stays listed.
  for (int pass = 0; pass < max_attach_passes; ++pass) {
    std::vector<pid_t> missing = threads_of(pid);
    if (missing.empty() && pass == 0) return failure("process {}", pid).caused_by(ESRCH);
    catch_up();
    std::erase_if(missing, [&](pid_t tid) { return contains(tid) || tried.contains(tid); });
    if (missing.empty()) break;
    if (!attachment) {
      auto plan = plan_for(pid, missing);
      if (!plan) return plan.error();
      attachment = {root_for(pid), std::move(*plan)};
    }
    for (const pid_t tid : missing) {
      tried.insert(tid);
      if (contains(tid)) continue;  // catch_up() has added it.
      if (const auto added = add({pid, tid}, *attachment, from); !added) {
        attachment.reset();
        unfollow(pid);
        return added.error();
      }
      catch_up();
    }
  }
  return attachment ? attachment->root : root_for(pid);
}

pid_t FollowedThreads::root_for(pid_t pid) const {
  const auto known =
      std::ranges::find_if(threads_, [&](const auto& entry) { return entry.second.pid == pid; });
  return known != threads_.end() ? known->second.source->attachment.root : pid;
}

// Covers the given CPUs as well as those that the threads may use.
Result<CounterPlan> FollowedThreads::plan_for(pid_t pid, const std::vector<pid_t>& threads,
                                              const std::vector<int>& also_on) {
  std::vector<int> cpus;
  std::ranges::set_union(also_on, factory_.machine().cpus_allowed_for(threads),
                         std::back_inserter(cpus));
  if (cpus.empty()) return failure("process {}", pid).caused_by(ESRCH);
  const auto layout = factory_.choose_layout(threads.size(), cpus);
  if (!layout) return layout.error();
  return CounterPlan{*layout, cpus,
                     *layout == RingLayout::PerCpu ? cgroups_.find_or_open(pid, cpus) : nullptr};
}

// A thread that has ended meanwhile is no error.
Result<void> FollowedThreads::add(ThreadId id, const Attachment& attachment, FollowFrom from) {
  auto counters = factory_.open(id.tid, attachment.plan, from);
  if (!counters) return counters.error().system_code == ESRCH ? Result<void>() : counters.error();
  // If the thread exited before its counters were enabled, no exit record will come to close its
  // ring.
  if (counters->ring && is_exiting_or_gone(id.pid, id.tid)) return {};
  if (!records_switches_) counters->switches.disable();
  const bool is_running = from == FollowFrom::Now;
  sources_.push_back({attachment, std::move(*counters), Clock::now(), is_running});
  if (const auto known = threads_.find(id.tid); known != threads_.end()) {
    known->second.source->is_replaced = true;
  }
  threads_[id.tid] = {id.pid, std::prev(sources_.end())};
  if (is_running) newly_attached_.push_back(id);
  return {};
}

bool FollowedThreads::add_late(ThreadId id, const Attachment& attachment) {
  const auto added = stopped_ ? Result<void>() : add(id, attachment, FollowFrom::Now);
  if (!added) failure_ = added.error();
  return contains(id.tid);
}

std::optional<Attachment> FollowedThreads::attachment_for_child(pid_t pid,
                                                                const Attachment& of_parent) {
  if (stopped_) return std::nullopt;
  // Keep the parent's per-thread layout: its counters are closed when their thread exits, whereas
  // inheritable ones would stay open long after the process.
  if (!of_parent.plan.is_inherited()) return of_parent;
  auto plan = plan_for(pid, threads_of(pid));
  if (plan) return Attachment{of_parent.root, std::move(*plan)};
  if (plan.error().system_code != ESRCH) failure_ = plan.error();
  return std::nullopt;
}

void FollowedThreads::unfollow(pid_t pid) {
  absl::erase_if(threads_,
                 [&](const auto& entry) { return entry.second.source->attachment.root == pid; });
  for (auto source = sources_.begin(); source != sources_.end();) {
    const auto current = source++;
    if (current->attachment.root == pid) close(current);
  }
  cgroups_.close_unused();
}

void FollowedThreads::check_cgroups() {
  for (const auto& [pid, tids] : threads_by_process()) {
    // Other threads may have ended by now.
    const pid_t representative = contains(pid) ? pid : tids.front();
    const auto& [root, plan] = threads_.at(representative).source->attachment;
    if (!plan.cgroup || !has_left_cgroup(representative, plan.cgroup->folder)) continue;
    for (const pid_t tid : tids) add_late({pid, tid}, {root, {RingLayout::PerCpu, plan.cpus}});
  }
}

bool FollowedThreads::lacks_cpus(const Source& source) const {
  const CounterPlan& plan = source.attachment.plan;
  return plan.is_inherited() && plan.cpus.size() < factory_.machine().cpus.size();
}

bool FollowedThreads::may_move_out_of_sight() const {
  return !stopped_ &&
         std::ranges::any_of(sources_, [this](const Source& each) { return lacks_cpus(each); });
}

bool FollowedThreads::follow_to_new_cpus() {
  const Machine& machine = factory_.machine();
  const size_t gaps_before = gaps_.size();
  for (const auto& [pid, tids] : threads_by_process()) {
    const Source& source = *threads_.at(tids.front()).source;
    const auto& [root, plan] = source.attachment;
    if (!lacks_cpus(source) || std::ranges::includes(plan.cpus, machine.cpus_allowed_for(tids))) {
      continue;
    }
    auto wider = plan_for(pid, tids, plan.cpus);
    if (!wider) {
      failure_ = wider.error();
      continue;
    }
    const Attachment attachment{root, std::move(*wider)};
    for (const pid_t tid : tids) add_late({pid, tid}, attachment);
    gaps_.push_back({pid, attachment});
  }
  if (gaps_.size() == gaps_before) return false;
  close_replaced();
  return true;
}

// They would go on taking samples, only for accept() to drop them.
void FollowedThreads::close_replaced() {
  HashSet<const Source*> in_use;
  for (const Thread& thread : threads_ | std::views::values) in_use.insert(&*thread.source);
  for (auto source = sources_.begin(); source != sources_.end();) {
    const auto current = source++;
    if (current->is_replaced && !in_use.contains(&*current)) close(current);
  }
}

void FollowedThreads::record_switches(bool wanted) {
  records_switches_ = wanted && !stopped_;
  for (const Source& source : sources_) {
    records_switches_ ? source.own.switches.enable() : source.own.switches.disable();
  }
}

size_t FollowedThreads::signal_samples(bool wanted) {
  size_t changed = cgroups_.signal_samples(wanted);
  for (Source& source : sources_) changed += source.own.counters.signal_samples(wanted);
  return changed;
}

void FollowedThreads::stop() {
  stopped_ = true;
  cgroups_.stop();
  record_switches(false);
  for (const Source& source : sources_) {
    source.own.counters.disable();
    source.own.side.counters->disable();
  }
}

bool FollowedThreads::is_duplicate_or_foreign(const Record& record) const {
  // Exits are always accepted, as a thread may end before its own counters are opened.
  if (record.counter == 0 || std::holds_alternative<ThreadExited>(record.event.what)) return false;
  // The start of a process that was already found in /proc comes too late.
  if (record.event.tid == record.event.pid &&
      std::holds_alternative<ThreadStarted>(record.event.what)) {
    const auto found = threads_.find(record.event.tid);
    if (found != threads_.end() && record.event.time < found->second.source->opened) return true;
  }
  const auto writer = threads_.find(record.writer);
  if (writer == threads_.end()) return cgroups_.contains(record.counter);
  const Source& source = *writer->second.source;
  const auto& cgroup = source.attachment.plan.cgroup;
  return record.event.time >= source.opened && !source.own.counters.contains(record.counter) &&
         !source.own.side.counters->contains(record.counter) &&
         !(cgroup && cgroup->counters.contains(record.counter));
}

// Follows the thread of a sample when the record of its start was lost. It may have inherited
// several sets of counters; the one that took this sample becomes its source.
void FollowedThreads::add_thread_of_sample(const Record& sample) {
  const auto source = std::ranges::find_if(
      sources_, [&](const Source& each) { return each.own.counters.contains(sample.counter); });
  if (source == sources_.end() || !source->attachment.plan.is_inherited()) return;
  const ThreadId id{sample.event.pid, sample.event.tid};
  if (is_exiting_or_gone(id.pid, id.tid)) return;  // A last sample can follow the exit record.
  threads_[id.tid] = {id.pid, source};
  newly_attached_.push_back(id);
}

bool FollowedThreads::accept(const Record& record) {
  const Event& event = record.event;
  if (std::holds_alternative<Sample>(event.what) && !contains(event.tid))
    add_thread_of_sample(record);
  subtract_from_unsampled(record);
  if (is_duplicate_or_foreign(record)) {
    if (const auto* sample = std::get_if<Sample>(&event.what)) rejected_weight_ += sample->weight;
    return false;
  }
  if (std::holds_alternative<ThreadStarted>(event.what)) on_start(event, record.writer);
  if (std::holds_alternative<Executed>(event.what)) on_exec(event.pid);
  if (std::holds_alternative<ThreadExited>(event.what)) on_exit(event.tid);
  if (std::holds_alternative<RecordsLost>(event.what)) recover_from_loss();
  return true;
}

CounterReading FollowedThreads::Source::read() const {
  CounterReading reading = own.read();
  // Their time on CPUs where they do not count must not pass for time without the PMU.
  if (is_replaced || attachment.plan.cgroup) reading.enabled = reading.running = {};
  return reading;
}

// A fork that was under way when the counters were opened does not inherit them. That can only be
// the first fork that is reported afterwards.
bool FollowedThreads::Source::may_have_missed_fork_at(Timestamp time) {
  return time < opened || (std::exchange(may_be_forking, false) && time < opened + longest_fork);
}

void FollowedThreads::on_start(const Event& event, pid_t parent) {
  const auto known_parent = threads_.find(parent);
  if (known_parent == threads_.end()) return;
  const auto source = known_parent->second.source;
  const bool may_lack_counters = source->may_have_missed_fork_at(event.time);
  if (contains(event.tid)) return;  // It was listed before we read of its start.
  if (source->attachment.plan.is_inherited()) threads_[event.tid] = {event.pid, source, parent};
  if (source->attachment.plan.is_inherited() && !may_lack_counters) return;
  add_late({event.pid, event.tid}, source->attachment);
  gaps_.push_back({event.pid, source->attachment, event.tid});
}

// Pins the parent's counters (see CounterFactory::pin_counters_to). That slows each switch between
// parent and child, so it is done only once a child has exited.
void FollowedThreads::on_exit(pid_t tid) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  const auto parent = threads_.find(thread->second.parent);
  if (parent != threads_.end() && !stopped_ && !parent->second.source->attachment.plan.cgroup &&
      !std::exchange(parent->second.is_pinned, true)) {
    parent->second.pin = factory_.pin_counters_to(parent->first);
  }
  forget(tid);
}

// A thread that calls exec() takes the id of the main thread, after all others have ended.
void FollowedThreads::on_exec(pid_t pid) {
  if (contains(pid)) return;
  const auto caller =
      std::ranges::find_if(threads_, [&](const auto& entry) { return entry.second.pid == pid; });
  if (caller == threads_.end()) return;
  Thread thread = std::move(caller->second);
  threads_.erase(caller);
  threads_[pid] = std::move(thread);
}

void FollowedThreads::forget(pid_t tid) {
  const auto thread = threads_.extract(tid);
  // Inherited counters stay open for the descendants.
  if (thread && !thread.mapped().source->attachment.plan.is_inherited())
    close(thread.mapped().source);
}

void FollowedThreads::close(Sources::iterator source) {
  closed_ += source->read();
  add_count_to_unsampled(*source);
  sources_.erase(source);
}

std::map<pid_t, std::vector<pid_t>> FollowedThreads::threads_by_process() const {
  std::map<pid_t, std::vector<pid_t>> processes;
  for (const auto& [tid, thread] : threads_) processes[thread.pid].push_back(tid);
  return processes;
}

// Starts and exits may be among the lost records.
void FollowedThreads::recover_from_loss() {
  for (const auto& [pid, tids] : threads_by_process()) {
    const std::vector<pid_t> live = threads_of(pid);
    const Attachment& attachment = threads_.at(tids.front()).source->attachment;
    // With inherited sampling counters, a missed thread shows up in its first sample. Otherwise
    // only /proc can show it.
    if (!attachment.plan.is_inherited() || attachment.plan.cgroup)
      gaps_.push_back({pid, attachment});
    for (const pid_t tid : tids) {
      if (!std::ranges::binary_search(live, tid)) forget(tid);
    }
  }
}

bool FollowedThreads::drain_rings(const RecordVisitor& visit) {
  bool had_room = factory_.drain_cpu_rings(visit);
  if (!factory_.has_thread_rings()) return had_room;
  for (Source& source : sources_) {
    if (source.own.ring) had_room &= source.own.ring->drain(visit);
  }
  return had_room;
}

CounterReading FollowedThreads::read_counters() const {
  CounterReading sum = closed_;
  sum += cgroups_.read();
  for (const Source& source : sources_) sum += source.read();
  sum.count -= std::min(sum.count, rejected_weight_);
  return sum;
}

void FollowedThreads::add_count_to_unsampled(Source& source) {
  if (source.attachment.plan.cgroup) return;
  const uint64_t count = source.own.counters.read().count;
  unsampled_[source.attachment.root] +=
      static_cast<int64_t>(count - std::exchange(source.added_count, count));
}

void FollowedThreads::subtract_from_unsampled(const Record& record) {
  const auto* sample = std::get_if<Sample>(&record.event.what);
  if (sample == nullptr || record.counter == 0) return;
  const auto took_it = [&](const Source& each) {
    return each.own.counters.contains(record.counter);
  };
  const auto thread = threads_.find(record.event.tid);
  if (thread != threads_.end() && thread->second.source->attachment.plan.cgroup) return;
  const auto source = thread != threads_.end() && took_it(*thread->second.source)
                          ? thread->second.source
                          : std::ranges::find_if(sources_, took_it);
  if (source == sources_.end()) return;
  unsampled_[source->attachment.root] -= static_cast<int64_t>(sample->weight);
}

UnsampledWeights FollowedThreads::take_unsampled() {
  for (Source& source : sources_) add_count_to_unsampled(source);
  return std::exchange(unsampled_, {});
}

}  // namespace hotline
