#pragma once

#include <string_view>

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline::julia {

// Whether a function of libjulia-internal only passes a call on: dispatch, the interpreter of
// top-level code, the start of a task. The compiler and the collector are not among them.
bool is_plumbing(std::string_view function);

// Hides the frames that are internal only by their place in a stack.
void hide_plumbing(CallStack& stack, InternalCopies& internal);

}  // namespace hotline::julia
