#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Python frames that one call of the evaluation loop runs, and where that call is.
struct FrameRun {
  size_t begin = 0;  // Among the Python frames, which are outermost first.
  size_t end = 0;
  size_t depth = 0;            // How many native frames go before it. Zero beyond a broken walk.
  std::optional<size_t> loop;  // Among the outline's loops, if it is one of them.
  bool lacks_callers = false;  // The chain of frames broke off at its outermost.
};

// Splits `frames` into runs, outermost first, and pairs them with native frames by address.
// `is_cut` says that the outer frames were not read.
std::vector<FrameRun> pair_with_loops(std::span<const PythonFrame> frames, bool is_cut,
                                      const NativeOutline& native, bool one_frame_a_loop);

}  // namespace hotline
