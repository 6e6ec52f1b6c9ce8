// A runtime's own costs, such as its garbage collector, are shown as one marker frame each.
#pragma once

#include <cstddef>
#include <span>

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline {

enum class Overhead : uint8_t { Gc, Gil, Dispatch };

// "[gc]", "[gil]" or "[dispatch]".
const SharedCall& marker_of(Overhead overhead);

// Puts the marker before the frame at `index`, as if that frame were inlined into it.
void insert_marker(Overhead overhead, size_t index, CallStack& stack);

// Hides the frames that a marker stands for: those up to the first one that is neither internal
// already, nor the C library's, nor in a binary for which `is_runtime` holds. What follows, such as
// a finalizer, stays visible under the marker.
void hide_under_marker(std::span<StackFrame> callees, InternalCopies& internal,
                       bool (*is_runtime)(const Call&) = nullptr);

}  // namespace hotline
