#include "runtimes/overhead.h"

#include <array>

#include "profile/known_libraries.h"

namespace hotline {

const SharedCall& marker_of(Overhead overhead) {
  static const std::array calls{marker_call(markers::gc), marker_call(markers::gil),
                                marker_call(markers::dispatch)};
  return calls[static_cast<size_t>(overhead)];
}

void insert_marker(Overhead overhead, size_t index, CallStack& stack) {
  const auto first = stack.frames.begin() + static_cast<ptrdiff_t>(index);
  stack.frames.insert(first, {marker_of(overhead), first->pc, first->stack});
}

void hide_under_marker(std::span<StackFrame> callees, InternalCopies& internal,
                       bool (*is_runtime)(const Call&)) {
  for (StackFrame& frame : callees) {
    const Call& call = *frame.call;
    const bool is_covered = call.internal || is_c_library(call.module) || call.module == "vdso" ||
                            (is_runtime != nullptr && is_runtime(call));
    if (!is_covered) return;
    internal.hide(frame);
  }
}

}  // namespace hotline
