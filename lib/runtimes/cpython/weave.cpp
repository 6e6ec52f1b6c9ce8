#include "runtimes/cpython/weave.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtimes/cpython/late_read/placement.h"
#include "runtimes/cpython/marker_causes.h"

namespace hotline {
namespace {

// A stack that was too deep for the sample's copy has been continued from bytes that were read
// later. Those are accepted if they lead to a loop that is at the line where both reads of the
// Python frames found it, and if the read has the sample's own outermost loop too.
bool confirms_later_stack(const Pairing& pairing) {
  const PythonSample& sample = pairing.sample();
  const auto is_late = [&](const NativeOutline::Loop& loop) {
    return loop.stack.start >= sample.unwound.last_sampled_frame;
  };
  const auto late_loops = static_cast<size_t>(std::ranges::count_if(pairing.loops(), is_late));
  if (late_loops == 0) return false;
  if (pairing.run_in(late_loops - 1).end > sample.read().unchanged_frames) return false;
  if (late_loops < pairing.loops().size() && !pairing.run_in(late_loops).loop) return false;
  return pairing.was_read_at_sampled_line(late_loops - 1);
}

void remove_later_stack(Address last_sampled_frame, CallStack& stack) {
  std::erase_if(stack.frames,
                [&](const StackFrame& frame) { return frame.stack.start > last_sampled_frame; });
  for (StackFrame& frame : stack.frames) {
    if (frame.stack.start == last_sampled_frame) frame.stack.end = Address();
  }
  stack.truncated = true;
}

// Frames that were read at the instant of the sample are true. But their chain can be too long, or
// broken, as it is for a moment when a generator yields.
Placement place_exact_read(const Pairing& pairing, const ReadHistory& history) {
  const PythonSample& sample = pairing.sample();
  Placement result{.native_kept = pairing.native().size()};
  for (size_t loop = 0; loop < pairing.loops().size(); ++loop) {
    if (!pairing.runs().empty() && pairing.loops()[loop].frame + 1 >= pairing.runs().front().depth)
      break;
    result.placed.push_back(place_unread_loop(pairing, history, loop));
  }
  for (const FrameRun& run : pairing.runs()) {
    const bool is_yielding =
        run.lacks_callers && run.loop && !sample.read().cut && !sample.one_frame_a_loop;
    result.placed.push_back(is_yielding ? place_unlinked_run(pairing, history, run)
                                        : pairing.as_read(run));
  }
  return result;
}

const MarkerCause& cause_of_marker(const PythonSample& sample) {
  const auto is_unnamed = [](const PythonFrame& frame) { return !frame.site.call; };
  if (sample.read().was_changing) return python_was_read_late;
  if (sample.frames.empty()) return python_was_not_read;
  if (sample.read().cut) {
    const bool is_at_limit =
        sample.was_read_late() || sample.read().frames.size() == max_interpreter_frames;
    return is_at_limit ? python_is_too_deep : python_chain_is_broken;
  }
  if (std::ranges::any_of(sample.frames, is_unnamed)) return python_code_was_freed;
  return sample.was_read_late() ? python_was_read_late : python_chain_is_broken;
}

void insert_python_frames(std::span<const PlacedCalls> placed, CallStack& stack) {
  static const SharedCall marker = marker_call(markers::unknown_python_caller);
  std::vector<StackFrame> native = std::exchange(stack.frames, {});
  size_t count = native.size();
  for (const PlacedCalls& each : placed) count += each.calls.size();
  stack.frames.reserve(count + 1);
  size_t taken = 0;
  bool ends_in_marker = false;  // One marker is enough until the next frame that is shown.
  const auto add_native_up_to = [&](size_t depth) {
    for (; taken < depth; ++taken) {
      ends_in_marker &= native[taken].call->internal;
      stack.frames.push_back(std::move(native[taken]));
    }
  };
  for (const PlacedCalls& each : placed) {
    add_native_up_to(each.depth);
    for (const SharedCall& call : each.calls) {
      if (call || !ends_in_marker) stack.frames.push_back({.call = call ? call : marker});
      ends_in_marker = !call;
    }
  }
  add_native_up_to(native.size());
}

Address start_of_suspended_frames(const Pairing& pairing) {
  const Sample& sample = pairing.sample().unwound.sample();
  return sample.off_cpu ? sample.registers.sp() : pairing.native().caller_of_external_code();
}

bool has_placed_whole_read(const PythonSample& sample, std::span<const PlacedCalls> placed) {
  auto calls = placed | std::views::transform(&PlacedCalls::calls) | std::views::join;
  const auto call_of = [](const PythonFrame& frame) { return frame.site.call; };
  return sample.frames.size() == sample.read().frames.size() &&
         std::ranges::equal(calls, sample.frames, is_same_line, {}, call_of);
}

}  // namespace

void weave_python_frames(const PythonSample& sample, const ReadHistory& history, CallStack& stack) {
  if (sample.unwound.last_sampled_frame && !confirms_later_stack(Pairing(sample, stack))) {
    remove_later_stack(sample.unwound.last_sampled_frame, stack);
  }
  const Pairing pairing(sample, stack);
  if (pairing.loops().empty() && (!stack.truncated || pairing.runs().empty())) return;

  Placement placement = sample.was_read_late() ? place_late_read(pairing, history)
                                               : place_exact_read(pairing, history);
  std::vector<PlacedCalls>& placed = placement.placed;
  for (const FrameRun& run : pairing.suspended_generators()) {
    const auto next = std::ranges::lower_bound(placed, run.depth, {}, &PlacedCalls::depth);
    if (next != placed.end()) placed.insert(next, pairing.as_read(run));
  }
  if (!std::ranges::all_of(placed, &PlacedCalls::is_whole))
    stack.marker_cause = &cause_of_marker(sample);
  const bool is_as_sampled = !stack.truncated && !sample.unwound.last_sampled_frame &&
                             placement.native_kept == stack.frames.size();
  const Address suspended = is_as_sampled ? start_of_suspended_frames(pairing) : Address();
  if (suspended && has_placed_whole_read(sample, placed)) stack.suspended_from = suspended;
  stack.frames.resize(placement.native_kept);
  insert_python_frames(placed, stack);
}

}  // namespace hotline
