#pragma once

#include <cstddef>
#include <optional>

#include "runtimes/call.h"

namespace hotline {

// Where a stack passes through a thread pool of OpenMP, TBB, Numba or OpenBLAS.
struct PoolFrames {
  bool is_worker = false;  // The pool started this thread; otherwise the thread called the pool.
  size_t first = 0;        // The outermost frame of the pool.
  // The outermost frame of the work that the pool runs. Absent while it waits or deals out work.
  std::optional<size_t> body;
};

// For Call::pool_role, which spares each sample the comparing of names.
PoolRole pool_role_of(const Call& call);

std::optional<PoolFrames> find_pool_frames(const CallStack& stack);

}  // namespace hotline
