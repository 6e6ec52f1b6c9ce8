#include "recorder/process_tree.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

// Longer than any event waits in a ring or a queue.
constexpr Duration queue_lifetime = std::chrono::minutes(1);

Process unknown_process(pid_t pid, const Host& host) {
  return {.pid = pid, .own_pid = pid, .host = &host};
}

// What a new program or a child starts with, until /proc says more.
Process successor_of(const Process& before, pid_t pid, std::string name) {
  Process process = before;
  process.pid = process.own_pid = pid;
  process.name = std::move(name);
  return process;
}

// Another CPU has written it, and the unwinder would wait for each of its lines in turn.
void prefetch_stack_of(const Event& event) {
  constexpr size_t cache_line = 64;
  constexpr size_t innermost_bytes = 4096;
  const auto* sample = std::get_if<Sample>(&event.what);
  const size_t bytes = sample != nullptr ? std::min(sample->stack.size(), innermost_bytes) : 0;
  for (size_t at = 0; at < bytes; at += cache_line) __builtin_prefetch(&sample->stack[at]);
}

}  // namespace

Result<void> ProcessTree::follow(pid_t pid, pid_t attached_as, FollowFrom from) {
  auto files = pipeline_.access.open_process(pid);
  if (!files) return files.error();
  // Counters first: then whatever /proc does not show yet has a record.
  const auto counters_of = pipeline_.sampler->follow(pid, from);
  if (!counters_of) return counters_of.error();

  if (!files->memory) {
    pipeline_.advice.add(
        {files->memory_refusal.cause + ", so JIT code and Python frames have no names",
         files->memory_refusal.fix});
  }
  auto process = std::make_unique<FollowedProcess>(pipeline_, unknown_process(pid, pipeline_.host),
                                                   std::move(*files));
  if (from == FollowFrom::Now) process->read_current_state();
  members_[pid] = {std::move(process), *counters_of, attached_as};
  ++counter_users_[*counters_of];
  detached_.erase(pid);
  return {};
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
      parents.push_back(child);
    }
  }
}

Result<void> ProcessTree::attach(pid_t pid) {
  if (const auto known = members_.find(pid); known != members_.end()) {
    known->second.attached_as = pid;
    if (!known->second.process->has_exited()) return {};
    end(pid);  // Another process has its number now.
  }
  if (auto followed = follow(pid, pid, FollowFrom::Now); !followed) return followed;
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

ProcessTree::Member* ProcessTree::find_or_adopt(const Event& event) {
  const auto known = members_.find(event.pid);
  return known != members_.end() ? &advance(known->second, event.time) : adopt(event.pid, 0);
}

// Once the stream has passed a new program without a word, the record of its exec() is lost.
ProcessTree::Member& ProcessTree::advance(Member& member, Timestamp time) {
  if (member.next_program && time > member.next_program->seen) {
    replace_program(member, member.next_program->name);
    member.process->read_current_state();
  }
  return member;
}

// For a process whose fork went unrecorded. `parent_pid` is 0 if /proc must tell.
ProcessTree::Member* ProcessTree::adopt(pid_t pid, pid_t parent_pid) {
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
    member.counters_of = parent->second.counters_of;
    member.attached_as = parent->second.attached_as;
    member.process->set_parent(*parent->second.process);
    on_child_(pid, parent_pid);
  }
  ++counter_users_[member.counters_of];
  return &member;
}

void ProcessTree::read_current_state(Member& member) {
  if (member.next_program) return;
  if (auto name = member.process->next_program()) {
    member.next_program = {std::move(*name), pipeline_.host.now()};
  } else {
    member.process->read_current_state();
  }
}

void ProcessTree::replace_program(Member& member, std::string name) {
  member.next_program.reset();
  member.process->end();
  Process& before = member.process->process();
  before.code = {};
  const pid_t pid = before.pid;
  Process next = successor_of(before, pid, std::move(name));
  next.own_pid = before.own_pid;
  auto program = std::make_unique<FollowedProcess>(pipeline_, std::move(next), open_if_alive(pid));
  program->set_previous_program(*member.process);
  member.process = std::move(program);
}

void ProcessTree::end(pid_t pid) {
  const auto node = members_.extract(pid);
  if (!node) return;
  node.mapped().process->end();
  const pid_t counters_of = node.mapped().counters_of;
  if (--counter_users_[counters_of] > 0) return;
  counter_users_.erase(counters_of);
  if (counters_of != 0) pipeline_.sampler->unfollow(counters_of);
}

void ProcessTree::apply(std::span<const Event> events) {
  for (const Event& event : events) {
    if (&event != &events.back()) prefetch_stack_of((&event)[1]);
    if (!std::holds_alternative<Sample>(event.what)) pipeline_.last_change = event.time;
    std::visit([&](const auto& what) { apply(event, what); }, event.what);
  }
  for (const Member& member : members_ | std::views::values) member.process->end_batch();
}

void ProcessTree::apply(const Event& event, const Sample& /*sample*/) {
  Member* member = find_or_adopt(event);
  if (member == nullptr) return;
  if (member->next_program && member->next_program->may_have_begun) {
    member->process->add_sample_of_unknown_program(event);
  } else {
    member->process->add_sample(event);
  }
}

void ProcessTree::apply(const Event& event, const CodeMapped& mapped) {
  if (Member* member = find_or_adopt(event)) {
    member->process->map_code(
        {mapped.range, mapped.offset, mapped.device, mapped.inode, mapped.path});
  }
}

void ProcessTree::apply(const Event& event, const ThreadStarted& started) {
  if (detached_.contains(started.parent_pid) && !members_.contains(event.pid))
    detached_[event.pid] = pipeline_.host.now();
  const auto found = members_.find(started.parent_pid);
  if (found == members_.end()) return;
  const Member& parent = advance(found->second, event.time);
  auto& siblings = parent.process->threads();
  const auto creator = siblings.find(started.parent_tid);
  std::string name = creator != siblings.end() ? creator->second : parent.process->process().name;
  if (event.pid == started.parent_pid) {
    siblings.try_emplace(event.tid, std::move(name));
    return;
  }

  // Either attach() met the child in /proc first, or an older process had its number.
  end(event.pid);
  detached_.erase(event.pid);
  parent.process->advance_to(event.time);
  auto child = std::make_unique<FollowedProcess>(
      pipeline_, successor_of(parent.process->process(), event.pid, std::move(name)),
      open_if_alive(event.pid), parent.process->jit().fork());
  child->set_parent(*parent.process);
  // The child may have changed folder by now, but its files keep the names that they have had.
  child->process().working_directory = parent.process->process().working_directory;
  for (const auto& runtime : pipeline_.runtimes) {
    runtime->forked(parent.process->process(), child->process(), *pipeline_.sampler);
  }
  ++counter_users_[parent.counters_of];
  members_[event.pid] = {std::move(child), parent.counters_of, parent.attached_as};
  on_child_(event.pid, started.parent_pid);
}

void ProcessTree::apply(const Event& event, const ThreadRenamed& renamed) {
  const auto member = members_.find(event.pid);
  if (member != members_.end()) member->second.process->rename_thread(event.tid, renamed.name);
}

void ProcessTree::apply(const Event& event, const Executed& executed) {
  if (Member* member = find_or_adopt(event)) replace_program(*member, executed.name);
}

void ProcessTree::apply(const Event& event, const ThreadExited& /*exited*/) {
  const auto member = members_.find(event.pid);
  if (member == members_.end()) return;
  member->second.process->end_thread(event.tid, event.time);
  if (member->second.process->threads().empty()) end(event.pid);
}

void ProcessTree::apply(const Event& event, const RanUnobserved& unobserved) {
  if (const auto known = members_.find(event.pid); known != members_.end()) {
    read_current_state(advance(known->second, event.time));
  } else {
    adopt(event.pid, unobserved.parent_pid);
  }
}

void ProcessTree::apply(const Event& event, const RecordsLost& /*lost*/) {
  for (Member& member : members_ | std::views::values) {
    if (!member.process->has_read_state_since(event.time)) read_current_state(member);
    if (member.next_program) member.next_program->may_have_begun = true;
  }
}

void ProcessTree::recover() {
  for (const pid_t pid : pids()) {
    Member& member = members_.at(pid);
    if (std::exchange(member.seen_exited, member.process->has_exited())) end(pid);
  }
  const Timestamp long_ago = pipeline_.host.now() - queue_lifetime;
  // One that inherited its counters goes on sending events for as long as it lives.
  std::erase_if(detached_, [&](const auto& entry) {
    return entry.second < long_ago && !pipeline_.host.has_process(entry.first);
  });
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
