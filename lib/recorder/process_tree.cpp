#include "recorder/process_tree.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

// Longer than any event waits in a ring or a queue.
constexpr Duration max_event_delay = std::chrono::minutes(1);

Process unknown_process(pid_t pid, const Host& host) {
  return {.pid = pid, .own_pid = pid, .host = &host};
}

// A forked child, or a program after exec(), starts as a copy of what came before. /proc then
// corrects that, if the process is still alive.
Process successor_of(const Process& before, pid_t pid, std::string name) {
  Process process = before;
  process.pid = process.own_pid = pid;
  process.name = std::move(name);
  return process;
}

// Another CPU wrote the events, so each line of them would miss the cache when it is needed.
void prefetch_first_of(std::span<const Event> events) {
  constexpr size_t innermost_bytes = 4096;
  if (events.size() > 1) prefetch(std::as_bytes(events.subspan(1, 1)));
  const auto* sample = events.empty() ? nullptr : std::get_if<Sample>(&events.front().what);
  if (sample == nullptr) return;
  prefetch(std::as_bytes(std::span(sample->interpreter.frames)));
  prefetch(std::as_bytes(std::span(sample->interpreter.addresses)));
  prefetch(Bytes(sample->stack).first(std::min(sample->stack.size(), innermost_bytes)));
}

}  // namespace

Result<void> ProcessTree::follow(pid_t pid, pid_t attached_as, FollowFrom from) {
  auto files = pipeline_.access.open_process(pid);
  if (!files) return files.error();
  // Open the counters before reading /proc. Whatever happens after that read then has a record.
  const auto counters_owner = pipeline_.sampler->follow(pid, from);
  if (!counters_owner) return counters_owner.error();

  if (!files->memory) {
    pipeline_.advice.add(
        {files->memory_refusal.cause + ", so JIT code and Python frames have no names",
         files->memory_refusal.fix});
  }
  auto process = std::make_unique<FollowedProcess>(pipeline_, unknown_process(pid, pipeline_.host),
                                                   std::move(*files));
  if (from == FollowFrom::Now) {
    process->read_current_state();
    process->set_predates_recording();
  }
  members_[pid] = {std::move(process), *counters_owner, attached_as};
  ++counter_users_[*counters_owner];
  detached_.erase(pid);
  return {};
}

void ProcessTree::announce_program(const Member& member) const {
  pipeline_.options.on_program(member.process->labels());
}

void ProcessTree::attach_descendants(pid_t pid) {
  for (std::vector<pid_t> parents{pid}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    for (const pid_t child : pipeline_.host.children_of(parent)) {
      // A notebook starts its profiler as its own child.
      if (child == pipeline_.host.own_pid() || members_.contains(child)) continue;
      const auto followed = follow(child, pid, FollowFrom::Now);
      if (!followed && followed.error().system_code != ESRCH) {
        pipeline_.advice.add(
            {"a child is left out: " + followed.error().cause, followed.error().fix});
      }
      if (followed && members_.contains(parent)) {
        members_.at(child).process->set_parent(*members_.at(parent).process);
      }
      on_child_(child, parent);
      if (followed) announce_program(members_.at(child));
      parents.push_back(child);
    }
  }
}

Result<void> ProcessTree::attach(pid_t pid) {
  if (const auto known = members_.find(pid); known != members_.end()) {
    known->second.attached_as = pid;
    if (!known->second.process->has_exited()) return {};
    end(pid);  // Its pid has been reused.
  }
  if (auto followed = follow(pid, pid, FollowFrom::Now); !followed) return followed;
  announce_program(members_.at(pid));
  attach_descendants(pid);
  return {};
}

Result<void> ProcessTree::await_exec(pid_t pid) { return follow(pid, pid, FollowFrom::Exec); }

void ProcessTree::detach(pid_t pid) {
  for (const pid_t member : pids()) {
    if (member != pid && members_.at(member).attached_as != pid) continue;
    end(member);
    detached_[member] = pipeline_.host.now();
  }
}

ProcessFiles ProcessTree::open_if_alive(pid_t pid) {
  auto files = pipeline_.access.open_process(pid);
  if (files) return std::move(*files);
  if (files.error().system_code == EMFILE) {
    pipeline_.advice.add({"some processes have no names for their code: too many files are open",
                          "Raise the limit with `ulimit -n`."});
  }
  return {};
}

ProcessTree::Member* ProcessTree::find_or_add(const Event& event) {
  const auto known = members_.find(event.pid);
  return known != members_.end() ? &apply_lost_exec(known->second, event.time)
                                 : add_without_fork(event.pid, 0);
}

// If the events have passed the time at which /proc showed a new program, and no record of the
// exec() has come, then that record was lost.
ProcessTree::Member& ProcessTree::apply_lost_exec(Member& member, Timestamp time) {
  if (member.pending_exec && time > member.pending_exec->noticed) {
    replace_program(member, member.pending_exec->name);
    member.process->read_current_state();
  }
  return member;
}

// For a process whose fork has no record. If `parent_pid` is 0, the parent is looked up in /proc.
ProcessTree::Member* ProcessTree::add_without_fork(pid_t pid, pid_t parent_pid) {
  if (detached_.contains(pid)) return nullptr;
  if (parent_pid == 0) parent_pid = pipeline_.host.parent_of(pid);
  if (detached_.contains(parent_pid)) {
    detached_[pid] = pipeline_.host.now();
    return nullptr;
  }
  Member& member = members_[pid];
  member.process = std::make_unique<FollowedProcess>(
      pipeline_, unknown_process(pid, pipeline_.host), open_if_alive(pid));
  member.process->read_current_state();
  if (const auto parent = members_.find(parent_pid); parent != members_.end()) {
    member.counters_owner = parent->second.counters_owner;
    member.attached_as = parent->second.attached_as;
    member.process->set_parent(*parent->second.process);
    on_child_(pid, parent_pid);
  }
  announce_program(member);
  ++counter_users_[member.counters_owner];
  return &member;
}

void ProcessTree::read_current_state(Member& member) {
  if (member.pending_exec) return;
  if (auto name = member.process->next_program()) {
    member.pending_exec = {std::move(*name), pipeline_.host.now()};
  } else {
    member.process->read_current_state();
  }
}

void ProcessTree::replace_program(Member& member, std::string name) {
  member.pending_exec.reset();
  member.process->end();
  Process& before = member.process->process();
  before.code = {};
  const pid_t pid = before.pid;
  Process next = successor_of(before, pid, std::move(name));
  next.own_pid = before.own_pid;
  auto program = std::make_unique<FollowedProcess>(pipeline_, std::move(next), open_if_alive(pid));
  program->set_previous_program(*member.process);
  member.process = std::move(program);
  announce_program(member);
}

void ProcessTree::end(pid_t pid) {
  const auto node = members_.extract(pid);
  if (!node) return;
  node.mapped().process->end();
  const pid_t counters_owner = node.mapped().counters_owner;
  if (--counter_users_[counters_owner] > 0) return;
  counter_users_.erase(counters_owner);
  if (counters_owner != 0) pipeline_.sampler->unfollow(counters_owner);
}

void ProcessTree::apply(std::span<const Event> events) {
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    prefetch_first_of(events.subspan(index + 1));
    if (!event.is_measurement()) pipeline_.last_change = event.time;
    std::visit([&](const auto& what) { apply(event, what); }, event.what);
  }
  for (const Member& member : members_ | std::views::values) member.process->end_batch();
}

void ProcessTree::apply(const Event& event, const Sample& /*sample*/) {
  Member* member = find_or_add(event);
  if (member == nullptr) return;
  if (member->pending_exec && member->pending_exec->may_be_lost) {
    member->process->add_sample_of_unknown_program(event);
  } else {
    member->process->add_sample(event);
  }
}

void ProcessTree::apply(const Event& event, const SideSample& side) {
  // Unlike a main sample, it may come after its process's exit, and must not bring that back.
  const auto member = members_.find(event.pid);
  if (member == members_.end()) return;
  const std::optional<PendingExec>& exec = apply_lost_exec(member->second, event.time).pending_exec;
  if (!exec || !exec->may_be_lost) member->second.process->add_side_sample(event, side);
}

void ProcessTree::apply(const Event& event, const KernelTime& kernel) {
  const auto member = members_.find(event.pid);
  if (member == members_.end()) return;
  const bool is_known_program = !apply_lost_exec(member->second, event.time).pending_exec;
  member->second.process->add_kernel_time(
      event, is_known_program ? kernel : KernelTime{.time = kernel.time, .age = kernel.age});
}

void ProcessTree::apply(const Event& event, const CpuTimeUsed& used) {
  const auto member = members_.find(event.pid);
  if (member != members_.end()) member->second.process->add_cpu_time(event.time, used.time);
}

void ProcessTree::apply(const Event& event, const CodeMapped& mapped) {
  if (Member* member = find_or_add(event)) {
    member->process->map_code(
        {mapped.range, mapped.offset, mapped.device, mapped.inode, mapped.path});
  }
}

void ProcessTree::apply(const Event& event, const ThreadStarted& started) {
  if (detached_.contains(started.parent_pid) && !members_.contains(event.pid))
    detached_[event.pid] = pipeline_.host.now();
  const auto found = members_.find(started.parent_pid);
  if (found == members_.end()) return;
  const Member& parent = apply_lost_exec(found->second, event.time);
  auto& siblings = parent.process->threads();
  const auto creator = siblings.find(started.parent_tid);
  std::string name = creator != siblings.end() ? creator->second : parent.process->process().name;
  if (event.pid == started.parent_pid) {
    siblings.try_emplace(event.tid, std::move(name));
    return;
  }

  // We may know this pid already: attach() found the child in /proc, or an older process had it.
  end(event.pid);
  detached_.erase(event.pid);
  parent.process->advance_to(event.time);
  auto child = std::make_unique<FollowedProcess>(
      pipeline_, successor_of(parent.process->process(), event.pid, std::move(name)),
      open_if_alive(event.pid), parent.process->jit().fork());
  child->set_parent(*parent.process);
  // The child may have changed its directory by now. Keep the parent's, so that relative source
  // paths resolve as they did before the fork.
  child->process().working_directory = parent.process->process().working_directory;
  for (const auto& runtime : pipeline_.runtimes) {
    runtime->forked(parent.process->process(), child->process(), *pipeline_.sampler);
  }
  ++counter_users_[parent.counters_owner];
  members_[event.pid] = {std::move(child), parent.counters_owner, parent.attached_as};
  on_child_(event.pid, started.parent_pid);
}

void ProcessTree::apply(const Event& event, const ThreadRenamed& renamed) {
  const auto member = members_.find(event.pid);
  if (member != members_.end()) member->second.process->rename_thread(event.tid, renamed.name);
}

void ProcessTree::apply(const Event& event, const Executed& executed) {
  if (Member* member = find_or_add(event)) replace_program(*member, executed.name);
}

void ProcessTree::apply(const Event& event, const ThreadExited& /*exited*/) {
  const auto member = members_.find(event.pid);
  if (member == members_.end()) return;
  member->second.process->end_thread(event.tid, event.time);
  if (member->second.process->threads().empty()) end(event.pid);
}

void ProcessTree::apply(const Event& event, const RanUnobserved& unobserved) {
  if (const auto known = members_.find(event.pid); known != members_.end()) {
    read_current_state(apply_lost_exec(known->second, event.time));
  } else {
    add_without_fork(event.pid, unobserved.parent_pid);
  }
}

void ProcessTree::apply(const Event& event, const RecordsLost& /*lost*/) {
  for (Member& member : members_ | std::views::values) {
    if (!member.process->has_read_state_since(event.time)) read_current_state(member);
    if (member.pending_exec) member.pending_exec->may_be_lost = true;
  }
}

void ProcessTree::reap() {
  for (const pid_t pid : pids()) {
    Member& member = members_.at(pid);
    if (std::exchange(member.had_exited, member.process->has_exited())) end(pid);
  }
  const Timestamp long_ago = pipeline_.host.now() - max_event_delay;
  // A detached process that inherited its counters goes on sending events until it exits.
  std::erase_if(detached_, [&](const auto& entry) {
    return entry.second < long_ago && !pipeline_.host.has_process(entry.first);
  });
}

void ProcessTree::read_usage() {
  for (const Member& member : members_ | std::views::values) {
    member.process->usage().read(member.process->threads());
  }
}

void ProcessTree::report_usage(ProfileBuilder& profile) const {
  for (const Member& member : members_ | std::views::values) {
    profile.add_usage(member.process->labels(), member.process->usage().so_far());
  }
}

void ProcessTree::restart_usage() {
  for (const Member& member : members_ | std::views::values) member.process->usage().restart();
}

std::vector<MemorySubject> ProcessTree::memory_subjects() const {
  std::vector<MemorySubject> subjects;
  subjects.reserve(members_.size());
  for (const Member& member : members_ | std::views::values) {
    subjects.push_back(member.process->as_memory_subject());
  }
  std::ranges::sort(subjects, {},
                    [](const MemorySubject& subject) { return subject.root.thread->process; });
  return subjects;
}

void ProcessTree::give_late_names() {
  for (const Member& member : members_ | std::views::values) member.process->give_late_names();
}

void ProcessTree::end_all() {
  for (const pid_t pid : pids()) end(pid);
}

void ProcessTree::collect_advice(AdviceList& advice) const {
  for (const Member& member : members_ | std::views::values) {
    advice.add_all(member.process->jit().advice());
  }
}

std::vector<pid_t> ProcessTree::pids() const {
  const auto keys = members_ | std::views::keys;
  return {keys.begin(), keys.end()};
}

}  // namespace hotline
