#pragma once

#include "runtimes/call.h"
#include "runtimes/cpython/python_sites.h"
#include "runtimes/internal_copies.h"
#include "sampling/event.h"

namespace hotline {

// If the sample is of an event loop that sleeps, and its tasks were read during that sleep, ends
// the stack in [awaiting] and fills in CallStack::awaiting_tasks.
void add_awaiting_tasks(const Event& event, PythonSites& sites, InternalCopies& internal,
                        CallStack& stack);

}  // namespace hotline
