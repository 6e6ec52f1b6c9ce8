#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/byte_reader.h"
#include "profile/loops.h"

namespace hotline {

// The innermost loops of one function, each with its instruction mix.
class FunctionLoops {
 public:
  // Gives a number that is the same for the instructions of one source line, from their offset.
  using LineOf = std::function<uint64_t(uint32_t)>;

  // Whether this build can decode the loops of its processor.
  static bool can_decode();

  FunctionLoops(Bytes function, const LineOf& line_of);

  bool empty() const { return mixes_.empty(); }
  // Null if that byte is in no innermost loop.
  const LoopMix* at(uint64_t offset) const;

 private:
  struct Part {
    uint32_t start = 0;
    uint32_t end = 0;
    size_t loop = 0;
  };

  std::vector<LoopMix> mixes_;
  std::vector<Part> parts_;  // In order.
};

}  // namespace hotline
