#pragma once

#include <array>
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
  struct Place {
    Address pc;  // Zero if there is nothing to count.
    const Frame* frame = nullptr;
  };
  // The user's innermost line, even while that line calls something, and the innermost line of a
  // library.
  using Places = std::array<Place, 2>;

  // `stack` is what `calls` was interned as, and must outlive the result.
  static Places places_of(const CallStack& calls, const Stack& stack);
  void count(const Process& process, const Registers& sampled, const Places& places,
             LoopTable& table);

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
