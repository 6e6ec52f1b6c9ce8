#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// A process that Python's multiprocessing has forked still has its parent's frames on its stack,
// down to the line that made the pool, though it never returns to them. This removes those frames,
// so that the line does not seem to call all the work that the pool is given later.
std::unique_ptr<Runtime> make_forked_worker_runtime();

}  // namespace hotline
