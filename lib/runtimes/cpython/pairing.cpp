#include "runtimes/cpython/pairing.h"

#include <algorithm>
#include <utility>

namespace hotline {
namespace {

using Loops = std::span<const NativeOutline::Loop>;

void put_under(FrameRun& run, Loops loops, size_t loop) {
  run.loop = loop;
  run.depth = loops[loop].frame + 1;
}

// From 3.11 on, the outermost frame of each run names an address in its loop's native frame.
std::vector<FrameRun> pair_by_anchor(std::span<const PythonFrame> frames,
                                     const NativeOutline& native) {
  const Loops loops = native.loops();
  std::vector<FrameRun> runs;
  size_t depth = 0;
  size_t loops_outside = 0;
  for (size_t index = 0; index < frames.size(); ++index) {
    const Address anchor = frames[index].anchor;
    if (anchor) {
      depth = std::max(depth, native.depth_of(anchor).value_or(native.size()));
      runs.push_back({.begin = index, .depth = depth});
      while (loops_outside < loops.size() && loops[loops_outside].stack.start > anchor) {
        ++loops_outside;
      }
      if (loops_outside < loops.size() && loops[loops_outside].stack.contains(anchor)) {
        put_under(runs.back(), loops, loops_outside++);
      }
    } else if (runs.empty()) {
      runs.push_back({.lacks_callers = true});
    }
    runs.back().end = index + 1;
  }

  // A run that has lost its outermost frames has no anchor. Its loop is the next one out.
  if (runs.empty() || !runs.front().lacks_callers) return runs;
  const size_t next_depth = runs.size() > 1 ? runs[1].depth : native.size() + 1;
  const auto outside = std::ranges::count_if(
      loops, [&](const NativeOutline::Loop& loop) { return loop.frame + 1 < next_depth; });
  if (outside > 0 && (runs.size() == 1 || runs[1].loop))
    put_under(runs.front(), loops, outside - 1);
  return runs;
}

// Which of `count` frames from `begin` on a loop runs. Up to 3.10 a loop runs one frame, and keeps
// the addresses of that frame and of its code object.
std::optional<size_t> frame_of(const NativeOutline::Loop& loop, std::span<const PythonFrame> frames,
                               size_t begin, size_t count) {
  for (size_t index = begin; index < frames.size() && index - begin < count; ++index) {
    if (loop.holds(frames[index].site.code.address) && loop.holds(frames[index].anchor))
      return index;
  }
  return std::nullopt;
}

std::vector<FrameRun> pair_by_held_address(std::span<const PythonFrame> frames,
                                           const NativeOutline& native) {
  // throw() links in suspended generators, which no loop runs.
  constexpr size_t most_suspended = 32;
  const Loops loops = native.loops();
  std::vector<FrameRun> runs;
  size_t next = 0;
  size_t loop = 0;
  for (; loop < loops.size() && next < frames.size(); ++loop) {
    const bool may_run_any_frame = loop == 0 && native.is_truncated();
    auto frame =
        frame_of(loops[loop], frames, next, may_run_any_frame ? frames.size() : most_suspended);
    // Most registers of a sleeping thread are unknown, so for the frame that is next in order the
    // code object's address is enough.
    const bool is_next_in_order = !may_run_any_frame && (loop == 0 || !runs.empty());
    if (!frame && is_next_in_order && loops[loop].holds(frames[next].site.code.address))
      frame = next;
    if (!frame && runs.empty()) continue;
    if (!frame) break;

    const bool lacks_callers = runs.empty() && loop > 0;
    if (may_run_any_frame && *frame > 0) {
      next = *frame;
      runs.push_back({.end = next});
    }
    runs.push_back({.begin = next, .end = *frame + 1, .lacks_callers = lacks_callers});
    put_under(runs.back(), loops, loop);
    next = *frame + 1;
  }
  if (runs.empty()) return {{.end = frames.size(), .lacks_callers = !loops.empty()}};
  if (next < frames.size()) {
    const size_t depth = loop < loops.size() ? loops[loop].frame + 1 : runs.back().depth;
    runs.push_back({.begin = next, .end = frames.size(), .depth = depth});
  }
  return runs;
}

}  // namespace

bool PlacedCalls::is_whole() const { return std::ranges::count(calls, nullptr) == 0; }

Pairing::Pairing(const PythonSample& python, const CallStack& stack)
    : sample_(python),
      native_(python.unwound, stack, python.interpreter_code),
      run_of_loop_(loops().size()),
      sampled_sites_(loops().size()) {
  if (python.frames.empty()) return;
  if (python.one_frame_a_loop) {
    runs_ = pair_by_held_address(python.frames, native_);
  } else {
    runs_ = pair_by_anchor(python.frames, native_);
    split_off_suspended_generators();
  }
  runs_.front().lacks_callers |= python.read().cut;
  for (const FrameRun& run : runs_) {
    if (run.loop) run_of_loop_[*run.loop] = run;
  }
}

// While throw() passes through suspended generators, CPython links them to the frames of the outer
// loop. They belong below the native code that called throw(), with the generator that then runs.
void Pairing::split_off_suspended_generators() {
  for (size_t index = 0; index + 1 < runs_.size(); ++index) {
    FrameRun& run = runs_[index];
    const FrameRun& next = runs_[index + 1];
    if (run.end - run.begin < 2 || !run.loop || next.loop != *run.loop + 1) continue;
    if (sample_.was_read_late() ? !is_unchanged(run) : !native_.has_external(run.depth, next.depth))
      continue;
    const SharedCall& running = sampled_site(*run.loop).call;
    size_t end = run.end;
    while (end > run.begin && !is_same_line(sample_.frames[end - 1].site.call, running)) --end;
    if (end == run.begin || end == run.end) continue;
    suspended_.push_back({.begin = end, .end = std::exchange(run.end, end), .depth = next.depth});
  }
}

PlacedCalls Pairing::as_read(const FrameRun& run) const {
  PlacedCalls placed{run.depth, std::vector<SharedCall>(run.lacks_callers ? 1 : 0)};
  for (const PythonFrame& frame : sample_.frames.subspan(run.begin, run.end - run.begin)) {
    placed.calls.push_back(frame.site.call);
  }
  return placed;
}

const PythonSite& Pairing::sampled_site(size_t loop) const {
  std::optional<PythonSite>& site = sampled_sites_[loop];
  if (!site) site = sample_.sampled_site(loops()[loop]);
  return *site;
}

bool Pairing::was_read_at_sampled_line(size_t loop) const {
  const FrameRun& run = run_in(loop);
  return run.loop && is_same_line(sampled_site(loop).call, sample_.frames[run.end - 1].site.call);
}

bool Pairing::is_unchanged(const FrameRun& run) const {
  const std::shared_ptr<const StackBytes>& later = sample_.read().later_stack;
  // The frames that were left out may be the ones that the innermost loop runs.
  const bool is_innermost = run.end == sample_.frames.size() && run.loop == loops().size() - 1;
  if (sample_.lacks_callees && is_innermost) return false;
  return run.loop && later && run.end <= sample_.read().unchanged_frames &&
         native_.suspended_bytes(*run.loop) ==
             native_.suspended_bytes(*run.loop, later->start, later->bytes);
}

}  // namespace hotline
