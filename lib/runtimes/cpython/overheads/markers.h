#pragma once

#include <vector>

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline {

// For the calls at an address in the garbage collector's main function: puts [gc] before them.
void mark_python_collector(std::vector<Call>& calls);

// Adds [gil] to a stack that waits for the GIL or hands it over, and hides the C library's frames
// under that and under [gc].
void mark_python_overheads(CallStack& stack, AddressRange interpreter_code,
                           InternalCopies& internal);

}  // namespace hotline
