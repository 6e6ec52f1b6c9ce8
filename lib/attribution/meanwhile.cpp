#include "attribution/meanwhile.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_for_evidence = 1s;
// So long after others last worked, more work is expected, and the main thread is still watched.
constexpr Duration watch_time = 1s;
// Between two snapshots of a main thread that shows none of the user's lines, such as a shell's.
constexpr Duration idle_snapshot_interval = 400ms;
constexpr Duration kernel_time_resolution = 50ms;

bool waits_for_gil(const Stack& stack) {
  for (const StackNode* node = stack.get(); node != nullptr; node = node->caller.get()) {
    if (node->frame->is_marker(markers::gil)) return true;
  }
  return false;
}

bool is_yielding(const Stack& stack) {
  const StackNode* node = stack.get();
  while (node->frame->frame.kind == FrameKind::Kernel) node = node->caller.get();
  return node->call().symbol.ends_with("sched_yield");
}

// Time in the kernel for which no stack was found.
bool is_unplaced(const Observation& observation) {
  return observation.is_kernel_time && !observation.stack->caller->caller;
}

WaitHistory::State state_of(const Observation& observation) {
  using enum WaitHistory::State;
  const Stack& stack = observation.stack;
  if (observation.kind == Observation::Kind::Snapshot) {
    return waits_for_gil(stack) ? Blocked : Waiting;
  }
  if (stack->meets_pool) return Launching;
  return is_yielding(stack) ? Waiting : Running;
}

}  // namespace

Meanwhile::MainThread& Meanwhile::main_thread_of(ProcessId process) {
  auto found = main_threads_.find(process);
  if (found == main_threads_.end()) {
    found = main_threads_.emplace(process, MainThread{WaitHistory(period_)}).first;
  }
  return found->second;
}

void Meanwhile::learn(const Observation& observation) {
  const Timestamp time = observation.time;
  const ObservedThread* const thread = observation.thread.get();
  const Stack& stack = observation.stack;
  const Observation::Kind kind = observation.kind;
  if (kind == Observation::Kind::Running) {
    if (!thread->is_main()) main_thread_of(thread->process).last_other_work = time;
    for (const ProcessId ancestor : thread->ancestors) {
      const auto found = main_threads_.find(ancestor);
      if (found != main_threads_.end()) found->second.last_other_work = time;
    }
  }
  // A stack with unknown callers may hide any line, so it says nothing, for or against.
  if (!thread->is_main() || kind == Observation::Kind::Slept || stack->has_unknown_caller) return;

  MainThread& main = main_thread_of(thread->process);
  main.command_hash = thread->command_hash;
  main.history.add({time, stack, state_of(observation)});
  if (main.history.latest()->waits() && stack->user_frames > 0) main.last_wait = time;
}

void Meanwhile::process_started(ProcessId process) { main_thread_of(process); }

void Meanwhile::process_ended(ProcessId process, Timestamp time) {
  main_thread_of(process).ended = time;
}

Duration Meanwhile::delay_for(const Observation& observation) {
  if (observation.kind != Observation::Kind::Running) return {};
  const ObservedThread& thread = *observation.thread;
  if (!thread.is_main() || !thread.ancestors.empty() || is_unplaced(observation)) {
    return time_for_evidence;
  }
  // Old time in the kernel may yet lose its stack. The evidence on that moment is in.
  return observation.age > Duration() ? period_ : Duration();
}

void Meanwhile::put_under(ProcessId process, Observation& observation, size_t& command_hash) {
  const auto found = main_threads_.find(process);
  if (found == main_threads_.end()) return;
  const bool is_own_pool = observation.is_pool_work && process == observation.thread->process;
  const WaitHistory& history = found->second.history;
  Stack line = history.waiting_line_at(observation.time);
  if (!line && is_own_pool) line = history.launching_line_at(observation.time);
  if (is_own_pool && observation.usual_site) line = common_line(line, observation.usual_site);
  if (!line) return;

  // The name of a process that runs another program stays as a frame.
  static const SharedFrame marker = named_marker(markers::meanwhile);
  const bool runs_same_program = command_hash == found->second.command_hash;
  observation.stack = stacks_.join(line, marker, observation.stack, runs_same_program ? 1 : 0);
  command_hash = found->second.command_hash;
}

// A main thread that polls, or hands out work, spends time in the kernel at the line that waits.
void Meanwhile::place_in_own_wait(Observation& observation) {
  const WaitHistory& history = main_thread_of(observation.thread->process).history;
  const Stack line = history.waiting_line_at(observation.time);
  // The time was spent at some moment since the accounts were last read.
  const Stack earlier = history.waiting_line_at(observation.time - kernel_time_resolution);
  if (const Stack common = common_line(line, earlier)) {
    observation.stack = stacks_.extend(common, observation.stack->frame);
  }
}

void Meanwhile::apply(Observation& observation) {
  const ObservedThread& thread = *observation.thread;
  size_t command_hash = thread.command_hash;
  if (observation.outer_tid != thread.process.pid) {
    put_under(thread.process, observation, command_hash);
  } else if (is_unplaced(observation)) {
    place_in_own_wait(observation);
  }
  for (const ProcessId ancestor : thread.ancestors) {
    put_under(ancestor, observation, command_hash);
  }
}

void Meanwhile::forget_before(Timestamp time) {
  std::erase_if(main_threads_, [&](const auto& entry) {
    return entry.second.ended && *entry.second.ended < time;
  });
  for (MainThread& main : main_threads_ | std::views::values) main.history.forget_before(time);
}

void Meanwhile::request_snapshots(Timestamp now, SnapshotRequests& requests) {
  for (auto& [process, main] : main_threads_) {
    if (main.ended || now - main.last_other_work > watch_time) continue;
    const WaitHistory::Sighting* latest = main.history.latest();
    const bool is_outside_user_code =
        latest != nullptr && latest->waits() && latest->stack->user_frames == 0;
    if (is_outside_user_code && now - main.last_request < idle_snapshot_interval) continue;

    main.last_request = now;
    requests.threads.emplace(process.pid, process.pid);
    if (now - main.last_wait < watch_time) {
      requests.interval = std::min(requests.interval, main.history.sighting_interval(now));
    }
  }
}

}  // namespace hotline
