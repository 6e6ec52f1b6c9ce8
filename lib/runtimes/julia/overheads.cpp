#include "runtimes/julia/overheads.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "profile/known_libraries.h"
#include "runtimes/overhead.h"

namespace hotline::julia {
namespace {

// The launcher has the function that finds the current task.
bool is_runtime_code(const Call& call) {
  return call.language == Language::Native &&
         (call.module.starts_with("libjulia-internal.") || call.module.starts_with("libjulia.") ||
          call.module.starts_with("libuv.") || call.symbol.starts_with("jl_get_pgcstack"));
}

// A thread collects, or waits for the one that does. The collector's own threads sleep between
// collections, which is no cost of the collector's.
bool is_collection(const Call& call, bool is_asleep) {
  if (call.name == "ijl_gc_collect" || call.name == "jl_safepoint_wait_gc") return true;
  return !is_asleep && is_collector_thread(call);
}

// The allocator calls the collector, and a signal brings the other threads to a safepoint.
bool leads_into_collector(const Call& call) {
  return is_c_library(call.module) ||
         (is_runtime_code(call) &&
          (contains(call.symbol, "_gc_") || call.symbol.starts_with("segv_handler")));
}

// jl_apply_generic() first looks the method up, and then compiles it if need be and calls it.
// `frames` starts with that function.
bool is_looking_up_method(std::span<const StackFrame> frames) {
  if (frames.size() > 1 && frames[1].call->name == "jl_lookup_generic_") return true;
  return std::ranges::all_of(frames, [&](const StackFrame& frame) {
    return frame.pc == frames.front().pc || frame.call->symbol.starts_with("jl_get_pgcstack");
  });
}

}  // namespace

bool is_collector_thread(const Call& call) {
  return call.name.ends_with("_threadfun") && contains(call.name, "_gc_");
}

void mark_overheads(CallStack& stack, bool is_asleep, InternalCopies& internal) {
  std::vector<StackFrame>& frames = stack.frames;
  // From the innermost frame outwards, as a method's lookup can set off a collection.
  for (size_t index = frames.size(); index-- > 0;) {
    const Call& call = *frames[index].call;
    if (!is_runtime_code(call)) continue;
    if (is_collection(call, is_asleep)) {
      while (index > 0 && leads_into_collector(*frames[index - 1].call)) --index;
      insert_marker(Overhead::Gc, index, stack);
    } else if (call.name == "ijl_apply_generic" &&
               is_looking_up_method(std::span(frames).subspan(index))) {
      insert_marker(Overhead::Dispatch, index, stack);
    } else {
      continue;
    }
    hide_under_marker(std::span(frames).subspan(index + 1), internal, is_runtime_code);
  }
}

}  // namespace hotline::julia
