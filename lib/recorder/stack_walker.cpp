#include "recorder/stack_walker.h"

#include <algorithm>

#include "profile/known_libraries.h"

namespace hotline {
namespace {

// Room above the stack pointer of a thread's outermost frame for that frame itself.
constexpr size_t entry_frame_size = 1024;
constexpr size_t clone_frame_size = 64;

bool meets_unclaimed_code(const NativeStack& stack) {
  return std::ranges::any_of(stack.frames, [](const NativeFrame& frame) {
    return frame.region == nullptr || frame.region->origin == CodeRegion::Origin::Anonymous;
  });
}

// A coroutine's stack has at most one frame of the C library at its root. A thread's has two: that
// of clone(), and the one that calls the thread's function.
bool reaches_start_of_thread(const NativeStack& stack) {
  const auto is_of_c_library = [](const NativeFrame& frame) {
    return frame.region != nullptr && frame.region->image &&
           is_c_library(frame.region->image->module());
  };
  return stack.end == NativeStack::End::EntryPoint && stack.frames.size() >= 2 &&
         std::ranges::all_of(std::span(stack.frames).last(2), is_of_c_library);
}

}  // namespace

const NativeStack& StackWalker::walk(const Sample& sample, Bytes stack) {
  return pipeline_.unwinder.walk(process_, sample.registers, stack);
}

std::optional<UnwoundSample> StackWalker::unwind(const Event& event) {
  const auto& sample = std::get<Sample>(event.what);
  if (sample.registers.empty()) return std::nullopt;

  // Each further walk overwrites this one.
  const NativeStack& native = walk(sample, sample.stack);
  if (meets_unclaimed_code(native) && jit_.look_again(process_, event.time)) {
    walk(sample, sample.stack);
  }
  // Until exec() returns, the registers are the old program's.
  has_met_code_ |= native.frames.front().region != nullptr;
  if (!has_met_code_ && !sample.kernel_frames.empty()) return std::nullopt;

  event.tid == process_.pid ? watch_main_stack(event) : note_stack_top(event, native);
  UnwoundSample unwound{event, native, sample.stack};
  if (native.end != NativeStack::End::StackCut) return unwound;
  if (sample.has_deeper_read()) {
    continue_for_interpreter(unwound);
  } else {
    continue_if_unchanged(unwound);
  }
  return unwound;
}

// An interpreter's runtime has better evidence than we do, and confirms the outer frames itself.
void StackWalker::continue_for_interpreter(UnwoundSample& unwound) {
  const Sample& sample = unwound.sample();
  std::vector<std::byte>& joined = pipeline_.joined_stack;
  const StackBytes& later = *sample.interpreter.later_stack;
  const Address end_of_copy = sample.registers.sp() + sample.stack.size();
  const Bytes rest = slice(later.bytes, end_of_copy - later.start, later.range().end - end_of_copy);
  joined.assign(sample.stack.begin(), sample.stack.end());
  joined.insert(joined.end(), rest.begin(), rest.end());
  unwound.stack = joined;
  unwound.last_sampled_frame = unwound.walk.frames.back().stack.start;
  walk(sample, joined);
}

void StackWalker::continue_if_unchanged(UnwoundSample& unwound) {
  const Event& event = unwound.event;
  const Sample& sample = unwound.sample();
  const auto& [rest, delay] = sample.rest_of_stack;
  if (rest.empty()) {
    return watch_deep_stack(event,
                            sample.registers.sp() + sample.stack.size() + longest_rest_of_stack);
  }

  std::vector<std::byte>& joined = pipeline_.joined_stack;
  joined.assign(sample.stack.begin(), sample.stack.end());
  joined.insert(joined.end(), rest.begin(), rest.end());
  const size_t last_sampled = unwound.walk.frames.size() - 1;
  const NativeStack& whole = walk(sample, joined);
  // The stack of a thread that has ended reads as zeros, which add no frame.
  if (whole.end == NativeStack::End::EntryPoint && whole.frames.size() > last_sampled + 1) {
    watch_deep_stack(event, whole.frames.back().stack.start + entry_frame_size);
    const Address place = whole.frames[last_sampled].stack.start;
    const size_t callers = hash_of(std::span(whole.frames).subspan(last_sampled + 1));
    if (deep_threads_[event.tid].history.confirms(place, callers, event.time, delay)) {
      unwound.stack = joined;
      return;
    }
  }
  walk(sample, sample.stack);
}

// By name, as two call sites that a profile shows alike need not be told apart.
size_t StackWalker::hash_of(std::span<const NativeFrame> frames) {
  size_t hash = 0;
  for (const NativeFrame& frame : frames) {
    for (const auto& call : pipeline_.symbolizer.user_calls(process_, frame.region, frame.pc)) {
      hash = absl::HashOf(hash, *call);
    }
  }
  return hash;
}

// If the top turns out to be too low, it is withdrawn for good.
void StackWalker::note_stack_top(const Event& event, const NativeStack& walk) {
  const auto told = stack_tops_.find(event.tid);
  if (told == stack_tops_.end()) {
    if (!reaches_start_of_thread(walk)) return;
    const Address top = stack_tops_[event.tid] = walk.frames.back().stack.start + clone_frame_size;
    pipeline_.sampler->set_stack_top(event.tid, top);
    return;
  }
  const auto& sample = std::get<Sample>(event.what);
  if (walk.end == NativeStack::End::StackCut &&
      sample.registers.sp() + sample.stack.size() == told->second) {
    told->second = {};
    pipeline_.sampler->set_stack_top(event.tid, {});
  }
}

// We may be far behind the sampler when a stack first gets deep, as that often means a new library.
// So the one stack whose top is known is watched beforehand, unless another one is deep.
void StackWalker::watch_main_stack(const Event& event) {
  const DeepThread& thread = deep_threads_[event.tid];
  const bool is_free = !thread.top || thread.top == process_.stack_start ||
                       event.time - thread.told >= deep_stack_watch_time;
  if (process_.stack_start && is_free) watch_deep_stack(event, process_.stack_start);
}

void StackWalker::watch_deep_stack(const Event& event, Address top) {
  DeepThread& thread = deep_threads_[event.tid];
  if (top == thread.top && event.time - thread.told < deep_stack_watch_time / 2) return;
  thread.top = top;
  thread.told = event.time;
  pipeline_.sampler->watch_deep_stack(event.tid, process_.memory, top);
}

}  // namespace hotline
