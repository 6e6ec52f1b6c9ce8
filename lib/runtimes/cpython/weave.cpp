#include "runtimes/cpython/weave.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "runtimes/cpython/late_evidence.h"

namespace hotline {
namespace {

// Frames read after a sample in the interpreter are a sample of their own, but a fair one only if
// the thread is unlikely to have turned to something else, such as sleeping. Reads are about
// 0.1 ms late, and a few of the scheduler's time slices on a crowded machine.
constexpr Duration longest_fair_delay = std::chrono::milliseconds(10);

constexpr Address beyond_any_walk(std::numeric_limits<uint64_t>::max());

const SharedCall& unknown_caller() {
  static const SharedCall marker = marker_call("[python?]");
  return marker;
}

// The Python frames that one call of the evaluation loop runs.
struct Run {
  std::span<const PythonFrame> frames;  // Empty for [python?].
  Address anchor;
  size_t depth = 0;  // How many native frames go before it.
};

class Weaver {
 public:
  Weaver(const WeaveInput& input, bool truncated)
      : input_(input),
        native_(input.native),
        loops_(native_.loops()),
        python_(input.sample.interpreter),
        truncated_(truncated),
        native_kept_(native_.size()) {}

  void weave(CallStack& stack) {
    split_into_runs();
    supply_anchors();
    place_runs();
    if (python_.delay != Duration::zero()) keep_what_is_established();
    const bool is_rooted = !runs_.empty() && !runs_.front().frames.empty() && !python_.cut;
    mark_missing_callers();
    if (is_rooted && input_.outer.is_only_interpreter) stack.truncated = false;
    stack.frames = merged_with(stack.frames);
  }

 private:
  void split_into_runs() {
    const std::span frames = input_.frames;
    for (size_t start = 0, end = 1; end <= frames.size(); ++end) {
      if (end < frames.size() && !frames[end].anchor && !input_.one_frame_a_loop) continue;
      runs_.push_back({frames.subspan(start, end - start), frames[start].anchor});
      start = end;
    }
  }

  // Runs without an anchor are paired with loops by count, from an end that both lists have.
  void supply_anchors() {
    const bool from_outer_end = !truncated_ && !python_.cut;
    for (size_t index = runs_.size(); index-- > 0;) {
      if (runs_[index].anchor) continue;
      size_t loop = index;
      if (!from_outer_end) {
        const Address inner = index + 1 < runs_.size() ? runs_[index + 1].anchor : Address();
        loop = std::ranges::count_if(loops_, [&](auto& at) { return at.stack.start > inner; }) - 1;
      }
      const Address no_loop = from_outer_end ? Address() : beyond_any_walk;
      runs_[index].anchor = loop < loops_.size() ? loops_[loop].stack.start : no_loop;
    }
  }

  void place_runs() {
    size_t depth = 0;
    for (Run& run : runs_) {
      depth = std::max(depth, native_.depth_of(run.anchor).value_or(native_.size()));
      run.depth = depth;
    }
  }

  // The number of loops that lie outside the run at `depth`, its own not counted.
  size_t loops_outside(size_t depth) const {
    return std::ranges::count_if(loops_, [&](auto& loop) { return loop.frame + 1 < depth; });
  }

  // For frames that were read late. From the outside in, each run that is shown to be
  // still in its sampled call stays. The rest stand in for the sample's, or are unknown.
  void keep_what_is_established() {
    const Sample& sample = input_.sample;
    const LateEvidence evidence(sample.registers, sample.stack, python_.later_stack);
    auto run = std::ranges::find_if(runs_, &Run::depth);  // The first within the native walk.
    const size_t first_loop = python_.cut && run != runs_.end() ? loops_outside(run->depth) : 0;
    size_t loop = first_loop;
    while (run != runs_.end() && loop < loops_.size() && loops_[loop].stack.contains(run->anchor) &&
           evidence.was_running(run->frames.back().site, native_.suspended_stack(loop))) {
      ++run;
      ++loop;
    }
    const bool any_holds = loops_.empty() ? input_.outer.leads_to_python : loop > first_loop;
    const bool all_hold = any_holds && loop == loops_.size();
    if (all_hold && run == runs_.end()) return;
    if (!any_holds) run = runs_.begin();

    const size_t doubtful = loops_.empty() ? 0 : loops_[std::min(loop, loops_.size() - 1)].frame;
    if (!is_fair_sample(any_holds || !truncated_ ? doubtful : 0)) {
      runs_.erase(run, runs_.end());
      mark_loops(loop, loops_.size());
      return;
    }
    native_kept_ = loops_.empty() ? 0 : doubtful + 1;
    const bool left_callback =
        run == runs_.end() && loop > 0 && native_.has_foreign(loops_[loop - 1].frame, doubtful);
    for (; run != runs_.end(); ++run) run->depth = std::min(run->depth, native_kept_);
    if (left_callback) mark_loops(loop, loop + 1);
  }

  // Whether the late frames can stand for the native ones from `from` on.
  bool is_fair_sample(size_t from) const {
    const Sample& sample = input_.sample;
    return native_.is_interpreting(from) && sample.kernel_frames.empty() && !sample.off_cpu &&
           python_.delay <= longest_fair_delay;
  }

  // One [python?] for each stretch of these loops that foreign code does not interrupt.
  void mark_loops(size_t from, size_t to) {
    for (size_t loop = from; loop < to; ++loop) {
      if (loop > from && !native_.has_foreign(loops_[loop - 1].frame, loops_[loop].frame)) continue;
      const size_t depth = loops_[loop].frame + 1;
      runs_.insert(std::ranges::upper_bound(runs_, depth, {}, &Run::depth), {.depth = depth});
    }
  }

  // For the loops outside all runs, and for frames past the limit.
  void mark_missing_callers() {
    const size_t first_depth = runs_.empty() ? native_.size() + 1 : runs_.front().depth;
    if (const size_t outside = loops_outside(first_depth); outside > 0) {
      mark_loops(0, outside);
    } else if (runs_.empty()) {
      runs_.emplace_back();
    } else if (python_.cut && !runs_.front().frames.empty()) {
      runs_.insert(runs_.begin(), {.depth = first_depth});
    }
  }

  std::vector<StackFrame> merged_with(std::span<StackFrame> native) const {
    std::vector<StackFrame> merged;
    merged.reserve(native_kept_ + input_.frames.size() + 1);
    const auto add_python = [&](const SharedCall& call) {
      const bool repeats = !call && !merged.empty() && merged.back().call == unknown_caller();
      if (!repeats) merged.push_back({.call = call ? call : unknown_caller()});
    };
    size_t taken = 0;
    const auto add_native_up_to = [&](size_t depth) {
      while (taken < depth) merged.push_back(std::move(native[taken++]));
    };
    for (const Run& run : runs_) {
      add_native_up_to(run.depth);
      if (run.frames.empty()) add_python(nullptr);
      for (const PythonFrame& frame : run.frames) add_python(frame.site.call);
    }
    add_native_up_to(native_kept_);
    return merged;
  }

  const WeaveInput& input_;
  const NativeOutline& native_;
  const std::vector<NativeOutline::Loop>& loops_;
  const InterpreterStack& python_;
  const bool truncated_;

  std::vector<Run> runs_;  // Outermost first.
  size_t native_kept_;
};

}  // namespace

void weave_python_frames(const WeaveInput& input, CallStack& stack) {
  Weaver(input, stack.truncated).weave(stack);
}

}  // namespace hotline
