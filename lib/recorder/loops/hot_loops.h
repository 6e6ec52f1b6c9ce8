#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "attribution/stack.h"
#include "base/bounded_cache.h"
#include "loops/function_loops.h"
#include "process/process.h"

namespace hotline {

// Finds the loop that a sample is in. A function is decoded once it is hot, and then once for all
// processes.
class HotLoops {
 public:
  // Counts a sample for the user's innermost line, even while that line calls something, and for
  // the innermost line of a library. `stack` is what `calls` was interned as.
  void count(const Process& process, const Registers& sampled, const CallStack& calls,
             const Stack& stack, LoopTable& table);

 private:
  struct SampledFunction {
    uint64_t samples = 0;
    std::optional<FunctionLoops> loops;
  };
  struct Site {
    std::shared_ptr<SampledFunction> function;  // Null if its code is not known.
    ImageRange range;
  };
  using Key = std::pair<uint64_t, ImageAddress>;  // With the image's id.

  void count_at(const Process& process, const Registers& sampled, Address pc, const Frame& frame,
                LoopTable& table);
  Site site_at(CodeImage& image, ImageAddress address);

  BoundedCache<Key, Site> by_address_{size_t{1} << 12};
  BoundedCache<Key, std::shared_ptr<SampledFunction>> by_start_{size_t{1} << 11};
};

}  // namespace hotline
