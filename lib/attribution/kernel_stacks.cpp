#include "attribution/kernel_stacks.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

constexpr Duration time_for_later_samples = std::chrono::milliseconds(50);
constexpr size_t samples_kept = 32;
// Time in the kernel that has waited this long for its stack may be from another phase.
constexpr Duration long_wait_for_a_stack = std::chrono::milliseconds(200);
// How many sightings show which lines a phase takes turns at.
constexpr ptrdiff_t sightings_of_a_phase = 32;

bool is_python(const Stack& frame) { return frame->frame->frame.kind == FrameKind::Interpreted; }

bool is_same_function(const Call& one, const Call& other) {
  return one.name == other.name && one.file == other.file &&
         one.function_line == other.function_line;
}

// The frames between the process's name and "[kernel]".
std::vector<Stack> frames_inside(const Stack& stack) {
  std::vector<Stack> frames = frames_of(stack->caller);
  frames.erase(frames.begin());
  return frames;
}

bool lacks_native_frames(const Stack& stack) {
  const std::vector<Stack> frames = frames_inside(stack);
  return !frames.empty() && std::ranges::all_of(frames, is_python);
}

bool has_late_stack(const Observation& observation) {
  return observation.thread->is_main() && observation.age > long_wait_for_a_stack;
}

// How far a sample was in the same Python calls.
struct Match {
  size_t depth = 0;  // The index of the innermost Python function that both are in.
  Stack callers;     // The sample's frames above that function. Null if there is none.
};

Match match(const Stack& sample, std::span<const Stack> python) {
  Match found;
  size_t depth = 0;
  for (const Stack& frame : frames_of(sample)) {
    if (!is_python(frame)) continue;
    if (depth == python.size() || !is_same_function(frame->call(), python[depth]->call())) break;
    found = {depth, frame->caller};
    if (frame->call().line != python[depth++]->call().line) break;
  }
  return found;
}

}  // namespace

void KernelStacks::learn(const Observation& observation) {
  const ObservedThread& thread = *observation.thread;
  const Stack& stack = observation.stack;
  if (stack->has_unknown_caller) return;
  if (thread.is_main() && observation.kind != Observation::Kind::Slept) {
    main_threads_[thread.process].push_back({observation.time, stack->user_hash});
  }
  const auto found = threads_.find({thread.process, thread.tid()});
  if (found == threads_.end() || stack->is_truncated) return;
  std::deque<Stack>& samples = found->second.samples;
  if (!samples.empty() && samples.back() == stack) return;
  samples.push_back(stack);
  if (samples.size() > samples_kept) samples.pop_front();
}

Duration KernelStacks::delay_for(const Observation& observation) {
  if (!observation.is_kernel_time) return {};
  const ObservedThread& thread = *observation.thread;
  const bool needs_samples = lacks_native_frames(observation.stack);
  if (needs_samples) threads_[{thread.process, thread.tid()}].last_needed = observation.time;
  if (has_late_stack(observation)) return long_wait_for_a_stack;
  return needs_samples ? time_for_later_samples : Duration();
}

void KernelStacks::apply(Observation& observation) {
  if (has_late_stack(observation) && is_of_later_phase(observation)) {
    observation.stack =
        stacks_.extend(frames_of(observation.stack).front(), observation.stack->frame);
    observation.time -= std::exchange(observation.age, {});
  } else if (lacks_native_frames(observation.stack)) {
    add_native_frames(observation);
  }
}

// Whether the lines at which the thread was seen just after the time was spent are all different
// from that of its stack, and from those that followed the stack.
bool KernelStacks::is_of_later_phase(const Observation& observation) {
  const std::deque<LineSighting>& all = main_threads_[observation.thread->process];
  const auto first_after = [&](Timestamp time) {
    return std::ranges::upper_bound(all, time, {}, &LineSighting::time);
  };
  const auto first = first_after(observation.time - observation.age);
  const auto next = first_after(observation.time);
  const auto earlier =
      std::views::counted(first, std::min(sightings_of_a_phase, (next - first) / 2));
  const auto later = std::views::counted(next, std::min(sightings_of_a_phase, all.end() - next));
  return !earlier.empty() && std::ranges::none_of(earlier, [&](const LineSighting& each) {
    return each.line == observation.stack->user_hash ||
           std::ranges::count(later, each.line, &LineSighting::line) > 0;
  });
}

void KernelStacks::add_native_frames(Observation& observation) {
  const auto history = threads_.find({observation.thread->process, observation.thread->tid()});
  if (history == threads_.end()) return;
  const std::vector<Stack> python = frames_inside(observation.stack);
  Match best;
  for (const Stack& sample : history->second.samples) {
    Match next = match(sample, python);
    if (next.callers && next.depth >= best.depth) best = std::move(next);
  }
  if (!best.callers) return;
  const Stack whole = stacks_.extend(best.callers, std::span(python).subspan(best.depth));
  observation.stack = stacks_.extend(whole, observation.stack->frame);
}

void KernelStacks::forget_before(Timestamp time) {
  std::erase_if(threads_, [&](const auto& thread) { return thread.second.last_needed < time; });
  // Time in the kernel can be as much older than its observation again.
  for (std::deque<LineSighting>& sightings : main_threads_ | std::views::values) {
    while (!sightings.empty() && sightings.front().time < time - longest_delay)
      sightings.pop_front();
  }
  std::erase_if(main_threads_, [](const auto& process) { return process.second.empty(); });
}

}  // namespace hotline
