#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Adds [dispatch] where Numba works out the types of a call's arguments and chooses an overload. It
// needs the Python frames, so it takes its turn after CPython's runtime.
std::unique_ptr<Runtime> make_numba_dispatch_runtime();

}  // namespace hotline
