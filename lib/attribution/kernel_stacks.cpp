#include "attribution/kernel_stacks.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

constexpr Duration time_for_later_samples = std::chrono::milliseconds(50);
constexpr size_t samples_kept = 32;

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
  const auto found = threads_.find({observation.thread->process, observation.thread->tid()});
  const Stack& stack = observation.stack;
  if (found == threads_.end() || stack->is_truncated || stack->has_unknown_caller) return;
  std::deque<Stack>& samples = found->second.samples;
  if (!samples.empty() && samples.back() == stack) return;
  samples.push_back(stack);
  if (samples.size() > samples_kept) samples.pop_front();
}

Duration KernelStacks::delay_for(const Observation& observation) {
  if (!observation.is_kernel_time) return {};
  const std::vector<Stack> frames = frames_inside(observation.stack);
  if (frames.empty() || !std::ranges::all_of(frames, is_python)) return {};
  threads_[{observation.thread->process, observation.thread->tid()}].last_needed = observation.time;
  return time_for_later_samples;
}

void KernelStacks::apply(Observation& observation) {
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
}

}  // namespace hotline
