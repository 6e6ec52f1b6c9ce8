#pragma once

#include <cstdint>
#include <vector>

#include "base/byte_reader.h"

namespace hotline::loops {

// Instructions that run one after another. Offsets count from the start of the function.
struct Block {
  uint32_t start = 0;
  uint32_t end = 0;
  std::vector<uint32_t> next;  // Indices of the blocks that can follow.
  bool can_leave = false;      // It can also be followed by code that is not among those blocks.
};

// The blocks of one loop. A round starts at the first, and goes only to later ones until it comes
// back to the first.
using LoopBody = std::vector<Block>;

// The loops of a function that have no other loop inside. Takes time in proportion to its size.
std::vector<LoopBody> innermost_loops(Bytes function);

}  // namespace hotline::loops
