#pragma once

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline::julia {

// Whether a function of Julia's runtime is where one of the collector's own threads starts.
bool is_collector_thread(const Call& call);

// Shows the garbage collector's frames as [gc], and the search for a method as [dispatch].
void mark_overheads(CallStack& stack, bool is_asleep, InternalCopies& internal);

}  // namespace hotline::julia
