#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "runtimes/call.h"

namespace hotline {

// Recognises the thread pools of OpenMP, TBB, Numba and OpenBLAS. The answer is kept in
// Call::pool_role, so that names are not compared for each sample.
PoolRole pool_role_of(const Call& call);

// Where a stack passes through such a pool, as indices of its frames.
struct PoolFrames {
  bool is_worker = false;  // The pool started this thread; otherwise the thread called the pool.
  size_t first = 0;        // The outermost frame of the pool.
  // The outermost frame of the work that the pool runs. Absent while it waits or deals out work.
  std::optional<size_t> body;
};

// For a stack of `size` frames, outermost first, whose roles `role_at` gives.
std::optional<PoolFrames> find_pool_frames(size_t size, bool is_truncated,
                                           const std::function<PoolRole(size_t)>& role_at);
std::optional<PoolFrames> find_pool_frames(const CallStack& stack);

}  // namespace hotline
