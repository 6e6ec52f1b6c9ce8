#include "runtimes/cpython/late_read/placement.h"

#include <algorithm>
#include <functional>
#include <optional>

#include <absl/hash/hash.h>

#include "runtimes/cpython/late_read/callers.h"

namespace hotline {
namespace {

bool are_same_lines(const PlacedCalls& one, const PlacedCalls& other) {
  return std::ranges::equal(one.calls, other.calls, [](const auto& left, const auto& right) {
    return left == right || is_same_line(left, right);
  });
}

class LateReadPlacer {
 public:
  LateReadPlacer(const Pairing& pairing, const ReadHistory& history)
      : pairing_(pairing),
        history_(history),
        sample_(pairing.sample()),
        native_(pairing.native()),
        loops_(pairing.loops()) {}

  Placement place_all() const {
    Placement result{.native_kept = native_.size()};
    // How many loops, from the outermost on, are the same in the read and the sample.
    size_t matching = 0;
    for (size_t loop = 0; loop < loops_.size(); ++loop) {
      const bool outer_loops_match = matching == loop && is_next_in_read(loop);
      result.placed.push_back(place(loop, outer_loops_match));
      if (outer_loops_match &&
          are_same_lines(result.placed.back(), pairing_.as_read(pairing_.run_in(loop)))) {
        ++matching;
      }
    }
    if (sample_.unwound.stands_for_time) substitute_read(matching, result);
    if (native_.is_truncated() && !pairing_.runs().empty()) {
      result.placed.insert(result.placed.begin(), frames_beyond_walk());
    }
    return result;
  }

  // `outer_loops_match` is as in LoopEvidence.
  PlacedCalls place(size_t loop, bool outer_loops_match) const {
    const LoopEvidence evidence = evidence_on(loop, outer_loops_match);
    if (evidence.sampled.call && is_interpreter_leaf(loop)) {
      history_.substitutions.count_sample_at(evidence.sampled);
    }
    if (sample_.one_frame_a_loop) return {loops_[loop].frame + 1, only_frame_of(loop, evidence)};
    PlacedCalls placed{loops_[loop].frame + 1, infer_frames(history_.tree, evidence)};
    if (pairing_.run_in(loop).lacks_callers) placed.calls.insert(placed.calls.begin(), nullptr);
    return placed;
  }

  // The line_hash() of the frame that started a loop.
  std::optional<size_t> entered_from(size_t loop) const {
    if (loop == 0) return native_.is_truncated() ? std::nullopt : std::optional<size_t>(0);
    const PythonSite& outer = pairing_.sampled_site(loop - 1);
    return outer.call ? std::optional(outer.line_hash()) : std::nullopt;
  }

 private:
  bool is_interpreter_leaf(size_t loop) const {
    return loop + 1 == loops_.size() && native_.is_interpreting(loops_[loop].frame);
  }

  LoopEvidence evidence_on(size_t loop, bool outer_loops_match) const {
    const FrameRun& run = pairing_.run_in(loop);
    const size_t count = run.end - run.begin;
    const bool is_interpreting = native_.is_interpreting(loops_[loop].frame);
    // Code from CPython's JIT records its bytecode position only before it calls out of the
    // interpreter.
    const bool has_place = !loops_[loop].is_compiled || !is_interpreter_leaf(loop);
    PythonSite sampled = has_place ? pairing_.sampled_site(loop) : PythonSite();
    // If the thread has left the outer lines, the sampled code object may have been freed, and new
    // code may lie at its address.
    const bool may_be_newer =
        sampled.is_short_lived || sampled.known_since > sample_.unwound.event.time;
    if (may_be_newer && !outer_loops_match && sample_.was_read_late() && loop > 0) sampled = {};
    // Native calls from different lines can leave the same bytes on the stack.
    const bool stack_tells_line = sampled.call || (is_interpreting && outer_loops_match);
    const bool has_same_stack = pairing_.is_unchanged(run);
    return {.event = sample_.unwound.event,
            .loop = loops_[loop],
            .sampled = sampled,
            .entered_from =
                outer_loops_match ? history_.contexts[run.begin]->entered_from : entered_from(loop),
            .read = sample_.frames.subspan(run.begin, count),
            .contexts = history_.contexts.subspan(run.begin, count),
            .outer_loops_match = outer_loops_match,
            .has_same_stack = has_same_stack,
            .is_in_same_call = stack_tells_line && has_same_stack,
            .call = {absl::HashOf(sampled.line_hash(), native_.suspended_bytes(loop)),
                     StringHash{}(native_.callee_of(loop))},
            .is_interpreting = is_interpreting,
            .stands_for_time = sample_.unwound.stands_for_time};
  }

  // Up to 3.10 the sample shows all that a loop runs, but for generators that a throw() has passed.
  std::vector<SharedCall> only_frame_of(size_t loop, const LoopEvidence& evidence) const {
    const FrameRun& run = pairing_.run_in(loop);
    const PythonSite& sampled = evidence.sampled;
    std::vector<SharedCall> calls = pairing_.as_read(run).calls;
    if (sampled.call && evidence.read.size() > 1 &&
        evidence.read.back().site.code == sampled.code) {
      calls.back() = sampled.call;
      return calls;
    }
    if (sampled.call && native_.is_thrown_through_generators(loop)) return {nullptr, sampled.call};
    if (sampled.call) return {sampled.call};
    if (evidence.is_in_same_call) return calls;
    // A loop that is starting or ending takes time of its caller's line.
    const bool ran_freed_code = pairing_.sampled_site(loop).is_short_lived;
    if (!run.loop && loop > 0 && is_interpreter_leaf(loop) && !ran_freed_code) return {};
    return {nullptr};
  }

  // Whether the read has a run in this loop, and none between that and the loop outside it. A stack
  // of another shape can have one of its loops at the same address.
  bool is_next_in_read(size_t loop) const {
    const std::span runs = pairing_.runs();
    const auto run = std::ranges::find(runs, loop, &FrameRun::loop);
    if (run == runs.end()) return false;
    if (run == runs.begin()) return loop == 0 || run->lacks_callers;
    return loop == 0 ? native_.is_truncated() : std::prev(run)->loop == loop - 1;
  }

  // If the sample is in the interpreter itself, a slightly later moment of the same thread is an
  // equally good sample. So where the innermost loops would get [python?], this puts the frames of
  // the read in their place. `matching` is as in place_all().
  void substitute_read(size_t matching, Placement& result) const {
    size_t from = loops_.size();
    while (from > 0 && native_.is_interpreting(loops_[from - 1].frame)) --from;
    // Up to 3.10 frames lie in different pages, so a read of several that are changing can mix two
    // moments.
    if (sample_.one_frame_a_loop) from = std::max(from, loops_.size() - 1);
    if (from >= loops_.size() || from > matching || !is_next_in_read(from) ||
        std::ranges::all_of(std::span(result.placed).subspan(from), &PlacedCalls::is_whole) ||
        !is_read_in_time() || native_.has_overhead_marker(loops_[from].frame) ||
        !sample_.unwound.sample().kernel_frames.empty()) {
      return;
    }
    FrameRun rest = pairing_.run_in(from);
    if (!sample_.one_frame_a_loop) rest.end = sample_.frames.size();
    rest.end = std::min(rest.end, sample_.read().coherent_frames);
    if (rest.end <= rest.begin) return;
    // Compiled bytecode gives no samples that show its line.
    const bool is_compiled = loops_.back().is_compiled;
    const PythonSite sampled =
        is_compiled ? PythonSite() : pairing_.sampled_site(loops_.size() - 1);
    const PythonSite& read = sample_.frames[rest.end - 1].site;
    // The quota cannot protect code that is unnamed or compiled anew each time. Its time would pass
    // for its caller's own, or for that of the caller's next line.
    if (!sampled.call && (omits_new_code(rest) || has_left_calling_line(from))) return;
    if (sampled.is_short_lived && !read.is_short_lived) return;
    if (!history_.substitutions.allows(sampled, read, sample_.read().stood_still && !is_compiled)) {
      return;
    }
    result.placed.resize(from);
    result.placed.push_back(pairing_.as_read(rest));
    result.native_kept = rest.depth;
  }

  // Whether the thread was still at the same kind of work by the read.
  bool is_read_in_time() const {
    const Duration delay = sample_.read().delay;
    if (delay <= longest_delay_to_substitute) return true;
    if (delay > longest_delay_under_stable_callers) return false;
    const auto callers = history_.contexts.first(history_.contexts.size() - 1);
    return history_.contexts.back()->reads > reads_to_be_stable &&
           std::ranges::all_of(callers, std::bind_front(&LateReadPlacer::stays_at_line, this));
  }

  bool stays_at_line(const CallContext* context) const {
    return is_stable(*context, sample_.unwound.event);
  }

  // Whether the read found the thread below this run, in code that is new or does not last.
  bool omits_new_code(const FrameRun& run) const {
    return run.end < sample_.frames.size() ? sample_.frames[run.end].site.is_short_lived
                                           : sample_.lacks_callees;
  }

  // Whether the sample shows a line that led to its innermost loop, in the loop `from` or a later
  // one, and the read found that loop elsewhere.
  bool has_left_calling_line(size_t from) const {
    for (size_t loop = loops_.size() - 1; loop-- > from;) {
      if (pairing_.sampled_site(loop).call) return !pairing_.was_read_at_sampled_line(loop);
    }
    return false;
  }

  // The Python frames outside the point where a truncated native stack begins. They are the
  // sample's if the read also has the outermost loop that was sampled. Otherwise only the stable
  // ones are.
  PlacedCalls frames_beyond_walk() const {
    FrameRun beyond;
    for (const FrameRun& run : pairing_.runs()) {
      if (run.depth > 0) break;
      beyond.end = run.end;
      beyond.lacks_callers |= run.lacks_callers;
    }
    const auto contexts = history_.contexts.first(beyond.end);
    if (loops_.empty() || !pairing_.run_in(0).loop) {
      const auto stays = std::bind_front(&LateReadPlacer::stays_at_line, this);
      beyond.end = std::ranges::find_if_not(contexts, stays) - contexts.begin();
    }
    PlacedCalls placed = pairing_.as_read(beyond);
    // If the later stack did not lead from the sampled call to these frames, that call has ended.
    const bool may_have_ended = !sample_.read().stood_still || sample_.unwound.last_sampled_frame;
    if (beyond.end < contexts.size() || (loops_.empty() && may_have_ended))
      placed.calls.emplace_back();
    return placed;
  }

  const Pairing& pairing_;
  const ReadHistory& history_;
  const PythonSample& sample_;
  const NativeOutline& native_;
  std::span<const NativeOutline::Loop> loops_;
};

}  // namespace

Placement place_late_read(const Pairing& pairing, const ReadHistory& history) {
  return LateReadPlacer(pairing, history).place_all();
}

PlacedCalls place_unread_loop(const Pairing& pairing, const ReadHistory& history, size_t loop) {
  return LateReadPlacer(pairing, history).place(loop, false);
}

PlacedCalls place_unlinked_run(const Pairing& pairing, const ReadHistory& history,
                               const FrameRun& run) {
  const std::span frames = pairing.sample().frames.subspan(run.begin, run.end - run.begin);
  const NativeOutline::Loop& loop = pairing.loops()[*run.loop];
  PlacedCalls placed{
      run.depth,
      infer_frames(history.tree,
                   {.event = pairing.sample().unwound.event,
                    .loop = loop,
                    .sampled = frames.front().site,
                    .entered_from = LateReadPlacer(pairing, history).entered_from(*run.loop),
                    .is_interpreting = pairing.native().is_interpreting(loop.frame),
                    .stands_for_time = pairing.sample().unwound.stands_for_time})};
  for (const PythonFrame& frame : frames.subspan(1)) placed.calls.push_back(frame.site.call);
  return placed;
}

}  // namespace hotline
