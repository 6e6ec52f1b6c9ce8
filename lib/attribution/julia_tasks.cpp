#include "attribution/julia_tasks.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtimes/julia/overheads.h"

namespace hotline {

JuliaTasks::Role JuliaTasks::role_of(const Stack& stack) {
  return roles_.get(stack, [&] {
    Role role;
    for (const StackNode* node = stack.get(); node != nullptr; node = node->caller.get()) {
      role.is_collecting |= node->frame->is_marker(markers::gc);
      const Call& call = node->call();
      role.is_in_scheduler |= call.name == "ijl_task_get_next";
      if (role.origin != Origin::Unknown || !call.module.starts_with("libjulia-internal."))
        continue;
      if (call.name == "jl_repl_entrypoint") role.origin = Origin::RootTask;
      if (call.name == "start_task") role.origin = Origin::OtherTask;
      if (julia::is_collector_thread(call)) role.origin = Origin::CollectorThread;
    }
    return role;
  });
}

void JuliaTasks::learn(const Observation& observation) {
  const ObservedThread& thread = *observation.thread;
  if (const auto known = roots_.find(thread.process);
      known != roots_.end() && observation.kind == Observation::Kind::Running &&
      role_of(observation.stack).origin == Origin::OtherTask) {
    known->second.last_task_work = observation.time;
  }

  const bool may_be_root = thread.is_main() || thread.tid() == no_thread;
  if (!may_be_root || observation.kind == Observation::Kind::Slept) return;
  const Role role = role_of(observation.stack);
  if (role.origin != Origin::RootTask) return;

  RootTask& root = roots_.try_emplace(thread.process, RootTask{WaitHistory(period_)}).first->second;
  const bool waits = observation.kind == Observation::Kind::Snapshot || role.is_in_scheduler;
  root.waits.add({observation.time, observation.stack,
                  waits ? WaitHistory::State::Waiting : WaitHistory::State::Running});
  const bool continues = std::exchange(root.was_collecting, role.is_collecting);
  if (role.is_collecting)
    root.collections.push_back({observation.time, observation.stack, continues});
}

void JuliaTasks::process_ended(ProcessId process, Timestamp time) {
  if (const auto root = roots_.find(process); root != roots_.end()) root->second.ended = time;
}

// A pool's work may yet be joined to a task, so the observation's own stack does not decide this.
Duration JuliaTasks::delay_for(const Observation& observation) {
  const bool may_move = observation.kind == Observation::Kind::Running &&
                        roots_.contains(observation.thread->process) &&
                        role_of(observation.stack).origin != Origin::RootTask;
  return may_move ? std::chrono::seconds(1) : Duration();
}

// The collector's threads work only while all others have stopped. So the root task was where its
// samples of the same collection show it, which are those on both sides if it had to wait for a
// CPU, and else those a period or two away.
Stack JuliaTasks::collecting_line_at(const RootTask& root, Timestamp time) const {
  const auto next = std::ranges::upper_bound(root.collections, time, {}, &Collection::time);
  if (next != root.collections.begin() && next != root.collections.end() && next->continues) {
    return common_line(std::prev(next)->stack, next->stack);
  }

  const Duration reach = std::max<Duration>(2 * period_, std::chrono::milliseconds(10));
  const auto first =
      std::ranges::lower_bound(root.collections, time - reach, {}, &Collection::time);
  const auto last = std::ranges::upper_bound(root.collections, time + reach, {}, &Collection::time);
  if (first == last) return nullptr;
  Stack line = first->stack;
  for (const Collection& each : std::ranges::subrange(first, last)) {
    line = common_line(line, each.stack);
  }
  return line;
}

void JuliaTasks::apply(Observation& observation) {
  const ProcessId process = observation.thread->process;
  const auto root = roots_.find(process);
  const Origin origin = role_of(observation.stack).origin;
  if (root == roots_.end() || origin == Origin::RootTask || origin == Origin::Unknown) return;

  Stack line;
  if (origin == Origin::CollectorThread) line = collecting_line_at(root->second, observation.time);
  if (!line) line = root->second.waits.waiting_line_at(observation.time);
  if (!line) return;

  static const SharedFrame marker = named_marker(markers::meanwhile);
  observation.stack = stacks_.join(line, marker, observation.stack, 1);
  observation.outer_tid = process.pid;
}

void JuliaTasks::forget_before(Timestamp time) {
  std::erase_if(
      roots_, [&](const auto& entry) { return entry.second.ended && *entry.second.ended < time; });
  for (RootTask& root : roots_ | std::views::values) {
    root.waits.forget_before(time);
    std::erase_if(root.collections, [&](const Collection& each) { return each.time < time; });
  }
}

// The recorder reads the root task after each batch of samples.
void JuliaTasks::request_snapshots(Timestamp now, SnapshotRequests& requests) {
  for (const RootTask& root : roots_ | std::views::values) {
    if (now - root.last_task_work < std::chrono::seconds(1)) {
      requests.interval = std::min(requests.interval, root.waits.sighting_interval(now));
    }
  }
}

}  // namespace hotline
