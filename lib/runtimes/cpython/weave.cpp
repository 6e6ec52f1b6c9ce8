#include "runtimes/cpython/weave.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <absl/hash/hash.h>

#include "runtimes/cpython/late_read/callers.h"
#include "runtimes/cpython/marker_causes.h"
#include "runtimes/cpython/pairing.h"

namespace hotline {
namespace {

// Frames that are read later than this are no fair stand-in for the sample's. Reads are about
// 0.1 ms late, and a few of the scheduler's time slices on a crowded machine.
constexpr Duration longest_fair_delay = std::chrono::milliseconds(10);

const SharedCall& unknown_caller() {
  static const SharedCall marker = marker_call(python_marker);
  return marker;
}

// Python frames, outermost first, and how many native frames go before them. A null is [python?].
struct PlacedCalls {
  size_t depth = 0;
  std::vector<SharedCall> calls;
};

bool is_whole(const PlacedCalls& placed) { return std::ranges::count(placed.calls, nullptr) == 0; }

bool is_same_line(const SharedCall& one, const SharedCall& other) {
  return one && other && (one == other || *one == *other);
}

class Weaver {
 public:
  Weaver(const WeaveInput& input, const CallStack& stack)
      : input_(input),
        sample_(input.sample.sample()),
        python_(sample_.interpreter),
        native_(input.sample, stack, input.interpreter_code),
        loops_(native_.loops()),
        runs_(pair_with_loops(input.frames, python_.cut, native_, input.one_frame_a_loop)),
        run_of_loop_(loops_.size()),
        sampled_sites_(loops_.size()),
        native_kept_(native_.size()) {
    if (!input.one_frame_a_loop) split_off_suspended_generators();
    for (const FrameRun& run : runs_) {
      if (run.loop) run_of_loop_[*run.loop] = run;
    }
  }

  // A stack that was too deep to copy goes on in bytes that were read late. They are the sampled
  // ones if they lead to a loop that is at the line where both reads of the frames found it, and
  // the sample's own outermost loop is still there too.
  bool confirms_later_stack() const {
    const Address last = input_.sample.last_sampled_frame;
    const auto late_loops = static_cast<size_t>(
        std::ranges::count_if(loops_, [&](auto& loop) { return loop.stack.start >= last; }));
    if (late_loops == 0) return false;
    const FrameRun& run = run_of_loop_[late_loops - 1];
    if (!run.loop || run.end > python_.unchanged_frames) return false;
    if (late_loops < loops_.size() && !run_of_loop_[late_loops].loop) return false;
    return is_same_line(sampled_site(late_loops - 1).call, input_.frames[run.end - 1].site.call);
  }

  void weave(CallStack& stack) {
    if (loops_.empty() && (!stack.truncated || runs_.empty())) return;
    if (python_.delay == Duration::zero()) {
      place_exact_read();
    } else {
      place_late_read();
    }
    place_suspended_generators();
    if (!std::ranges::all_of(placed_, is_whole)) stack.marker_cause = &cause_of_marker();
    stack.frames = merged_with(stack.frames);
  }

 private:
  // throw() passes through suspended generators, which it links to the frames of the loop outside.
  // They belong after the native code that called throw(), with the generator that then runs.
  void split_off_suspended_generators() {
    for (size_t index = 0; index + 1 < runs_.size(); ++index) {
      FrameRun& run = runs_[index];
      const FrameRun& next = runs_[index + 1];
      if (run.end - run.begin < 2 || !run.loop || next.loop != *run.loop + 1) continue;
      const bool is_late = python_.delay != Duration::zero();
      if (is_late ? !has_stayed(run) : !native_.has_foreign(run.depth, next.depth)) continue;
      const PythonSite running = sampled_site(*run.loop);
      size_t end = run.end;
      while (end > run.begin && !is_same_line(input_.frames[end - 1].site.call, running.call))
        --end;
      if (end == run.begin || end == run.end) continue;
      suspended_.push_back({.begin = end, .end = std::exchange(run.end, end), .depth = next.depth});
    }
  }

  void place_suspended_generators() {
    for (const FrameRun& run : suspended_) {
      const auto next = std::ranges::lower_bound(placed_, run.depth, {}, &PlacedCalls::depth);
      if (next != placed_.end()) placed_.insert(next, as_read(run));
    }
  }

  // Loops outside the frames that were read have only the sample to go by. There are such if the
  // chain is broken, as it is for an instant when a generator yields, or too long.
  void place_exact_read() {
    const size_t first_depth = runs_.empty() ? native_.size() + 2 : runs_.front().depth;
    for (size_t loop = 0; loop < loops_.size() && loops_[loop].frame + 1 < first_depth; ++loop) {
      placed_.push_back(established(loop, false));
    }
    for (const FrameRun& run : runs_) {
      PlacedCalls placed = as_read(run);
      if (run.lacks_callers && run.loop && !python_.cut && !input_.one_frame_a_loop) {
        std::vector<SharedCall> callers = establish_frames(
            input_.tree, {.event = input_.sample.event,
                          .loop = loops_[*run.loop],
                          .sampled = input_.frames[run.begin].site,
                          .entered_from = entered_from(*run.loop, false),
                          .is_interpreting = native_.is_interpreting(run.depth - 1)});
        callers.insert(callers.end(), placed.calls.begin() + 2, placed.calls.end());
        placed.calls = std::move(callers);
      }
      placed_.push_back(std::move(placed));
    }
  }

  void place_late_read() {
    place_runs_beyond_the_walk();
    const size_t first = placed_.size();
    size_t matching = 0;  // The loops that the read found as they were, from the outermost on.
    for (size_t loop = 0; loop < loops_.size(); ++loop) {
      const bool is_in_step = matching == loop && is_next_in_read(loop);
      placed_.push_back(established(loop, is_in_step));
      const FrameRun& run = run_of_loop_[loop];
      if (is_in_step &&
          std::ranges::equal(placed_.back().calls, as_read(run).calls, [](auto& one, auto& other) {
            return one == other || is_same_line(one, other);
          })) {
        ++matching;
      }
    }

    if (!std::ranges::all_of(std::span(placed_).subspan(first), is_whole)) {
      stand_in(first, matching);
    }
  }

  // Whether the read has a run in this loop, and none between that and the loop outside it. A stack
  // of another shape can have one of its loops at the same address.
  bool is_next_in_read(size_t loop) const {
    const auto run = std::ranges::find(runs_, loop, &FrameRun::loop);
    if (run == runs_.end()) return false;
    if (run == runs_.begin()) return loop == 0 || run->lacks_callers;
    return loop == 0 ? native_.is_truncated() : std::prev(run)->loop == loop - 1;
  }

  // With only the interpreter at work, a later moment of the same thread is as good a sample.
  // `first` is where the loops begin among what is placed.
  void stand_in(size_t first, size_t matching) {
    size_t from = loops_.size();
    while (from > 0 && native_.is_interpreting(loops_[from - 1].frame)) --from;
    // Up to 3.10 frames are scattered, and a read of moving ones can mix two moments.
    if (input_.one_frame_a_loop) from = std::max(from, loops_.size() - 1);
    if (from == loops_.size() || from > matching || !is_next_in_read(from) ||
        std::ranges::all_of(std::span(placed_).subspan(first + from), is_whole) ||
        python_.delay > longest_fair_delay || !sample_.kernel_frames.empty()) {
      return;
    }
    FrameRun rest = run_of_loop_[from];
    if (!input_.one_frame_a_loop) rest.end = input_.frames.size();
    const PythonSite& innermost = input_.frames[rest.end - 1].site;
    // Compiled bytecode gives no samples that could earn a line its quota.
    const bool needs_quota = python_.stood_still && !loops_.back().is_compiled;
    if (needs_quota && !input_.stand_ins.take_for(innermost)) return;
    placed_.resize(first + from);
    placed_.push_back(as_read(rest));
    native_kept_ = rest.depth;
  }

  // They still call the sampled frames if the outermost of those is there. With no such frame, they
  // must have been where they are for some time.
  void place_runs_beyond_the_walk() {
    if (!native_.is_truncated() || runs_.empty()) return;
    FrameRun beyond{.lacks_callers = runs_.front().lacks_callers && runs_.front().depth == 0};
    for (const FrameRun& run : runs_) {
      if (run.depth == 0) beyond.end = run.end;
    }
    const size_t read = beyond.end;
    if (loops_.empty() || !run_of_loop_.front().loop) {
      const auto contexts = input_.contexts.first(read);
      const auto moves = std::ranges::find_if_not(
          contexts, [&](const auto* context) { return is_steady(*context, input_.sample.event); });
      beyond.end = moves - contexts.begin();
    }
    placed_.push_back(as_read(beyond));
    // If the later stack did not lead from the sampled call to these frames, that call has ended.
    const bool may_have_ended = !python_.stood_still || input_.sample.last_sampled_frame;
    if (beyond.end < read || (loops_.empty() && may_have_ended)) {
      placed_.back().calls.emplace_back();
    }
  }

  PlacedCalls established(size_t loop, bool outer_loops_match) const {
    const FrameRun& run = run_of_loop_[loop];
    const size_t frame = loops_[loop].frame;
    const bool is_interpreting = native_.is_interpreting(frame);
    const bool is_innermost = loop + 1 == loops_.size();
    // Compiled bytecode notes its place only for calls out of the interpreter.
    const bool has_place = !loops_[loop].is_compiled || !is_interpreting || !is_innermost;
    const PythonSite sampled = has_place ? sampled_site(loop) : PythonSite();
    if (sampled.call && is_interpreting && is_innermost) input_.stand_ins.count_sample_at(sampled);
    // Native calls from different lines can leave the same bytes on the stack.
    const bool stack_tells_line = sampled.call || is_interpreting;
    const LoopEvidence evidence{
        .event = input_.sample.event,
        .loop = loops_[loop],
        .sampled = sampled,
        .entered_from = entered_from(loop, outer_loops_match),
        .read = input_.frames.subspan(run.begin, run.end - run.begin),
        .contexts = run.loop ? input_.contexts.subspan(run.begin, run.end - run.begin)
                             : std::span<const CallContext* const>(),
        .outer_loops_match = outer_loops_match,
        .is_in_same_call = stack_tells_line && has_stayed(run),
        .call = signature_of_call(loop, sampled),
        .is_interpreting = is_interpreting};
    PlacedCalls placed{frame + 1, {}};
    if (!input_.one_frame_a_loop) {
      placed.calls = establish_frames(input_.tree, evidence);
      if (run.lacks_callers) placed.calls.insert(placed.calls.begin(), nullptr);
    } else if (sampled.call && run.loop && evidence.read.back().site.code == sampled.code) {
      placed = as_read(run);  // With the generators that a throw() has passed through.
      placed.calls.back() = sampled.call;
    } else if (sampled.call) {
      placed.calls = {sampled.call};
      if (native_.is_thrown_through_generators(loop))
        placed.calls.insert(placed.calls.begin(), nullptr);
    } else if (evidence.is_in_same_call) {
      placed = as_read(run);
    } else if (run.loop || loop == 0 || !is_innermost || !is_interpreting) {
      placed.calls = {nullptr};
    }  // Otherwise the loop is starting or ending, which is time of its caller's line.
    return placed;
  }

  const PythonSite& sampled_site(size_t loop) const {
    std::optional<PythonSite>& site = sampled_sites_[loop];
    if (!site) site = input_.sampled_site(loops_[loop]);
    return *site;
  }

  std::optional<size_t> entered_from(size_t loop, bool outer_loops_match) const {
    const FrameRun& run = run_of_loop_[loop];
    if (outer_loops_match && run.loop) return input_.contexts[run.begin]->entered_from;
    if (loop == 0) return native_.is_truncated() ? std::nullopt : std::optional<size_t>(0);
    const PythonSite& outer = sampled_site(loop - 1);
    return outer.call ? std::optional(outer.line_hash()) : std::nullopt;
  }

  // Both reads found the run, and between them its loop's stack was as in the sample.
  bool has_stayed(const FrameRun& run) const {
    if (!run.loop || run.end > python_.unchanged_frames) return false;
    return native_.suspended_bytes(*run.loop, input_.sample.stack) ==
           native_.suspended_bytes(*run.loop, python_.later_stack);
  }

  CallSignature signature_of_call(size_t loop, const PythonSite& site) const {
    return {
        .place = absl::HashOf(site.line_hash(), native_.suspended_bytes(loop, input_.sample.stack)),
        .callee = StringHash{}(native_.callee_of(loop))};
  }

  PlacedCalls as_read(const FrameRun& run) const {
    PlacedCalls placed{run.depth, std::vector<SharedCall>(run.lacks_callers ? 1 : 0)};
    for (const PythonFrame& frame : input_.frames.subspan(run.begin, run.end - run.begin)) {
      placed.calls.push_back(frame.site.call);
    }
    return placed;
  }

  const MarkerCause& cause_of_marker() const {
    const auto is_unnamed = [](const PythonFrame& frame) { return !frame.site.call; };
    if (input_.frames.empty()) return python_was_not_read;
    if (python_.cut) {
      return python_.frames.size() == max_interpreter_frames ? python_is_too_deep
                                                             : python_chain_is_broken;
    }
    if (std::ranges::any_of(input_.frames, is_unnamed)) return python_code_was_freed;
    return python_.delay == Duration::zero() ? python_chain_is_broken : python_was_read_late;
  }

  std::vector<StackFrame> merged_with(std::span<StackFrame> native) const {
    std::vector<StackFrame> merged;
    merged.reserve(native_kept_ + input_.frames.size() + 1);
    size_t taken = 0;
    bool ends_in_marker = false;  // One stands for all frames up to the next that is shown.
    const auto add_native_up_to = [&](size_t depth) {
      for (; taken < depth; ++taken) {
        ends_in_marker &= native[taken].call->internal;
        merged.push_back(std::move(native[taken]));
      }
    };
    for (const PlacedCalls& placed : placed_) {
      add_native_up_to(placed.depth);
      for (const SharedCall& call : placed.calls) {
        if (call || !ends_in_marker) merged.push_back({.call = call ? call : unknown_caller()});
        ends_in_marker = !call;
      }
    }
    add_native_up_to(native_kept_);
    return merged;
  }

  const WeaveInput& input_;
  const Sample& sample_;
  const InterpreterStack& python_;
  const NativeOutline native_;
  const std::vector<NativeOutline::Loop>& loops_;
  std::vector<FrameRun> runs_;
  std::vector<FrameRun> suspended_;
  std::vector<FrameRun> run_of_loop_;  // Without a `loop` where the read found none.
  mutable std::vector<std::optional<PythonSite>> sampled_sites_;  // By loop, once asked for.

  std::vector<PlacedCalls> placed_;  // Outermost first.
  size_t native_kept_;
};

void remove_later_stack(Address last_sampled_frame, CallStack& stack) {
  std::erase_if(stack.frames,
                [&](const StackFrame& frame) { return frame.stack.start > last_sampled_frame; });
  for (StackFrame& frame : stack.frames) {
    if (frame.stack.start == last_sampled_frame) frame.stack.end = Address();
  }
  stack.truncated = true;
}

}  // namespace

void weave_python_frames(const WeaveInput& input, CallStack& stack) {
  if (input.sample.last_sampled_frame && !Weaver(input, stack).confirms_later_stack()) {
    remove_later_stack(input.sample.last_sampled_frame, stack);
  }
  Weaver(input, stack).weave(stack);
}

}  // namespace hotline
