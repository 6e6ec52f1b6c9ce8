#pragma once

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline::julia {

// Shows the garbage collector's frames as [gc], and the search for a method as [dispatch].
void mark_overheads(CallStack& stack, bool is_asleep, InternalCopies& internal);

}  // namespace hotline::julia
