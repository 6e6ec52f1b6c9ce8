#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "flamegraph/graph.h"

namespace hotline {

struct Box {
  std::span<const Graph::Stack> stacks;
  uint32_t depth = 0;  // 0 for the box of all stacks, which has no label.
  double left = 0;     // The width of all stacks before its first.
  Counts counts;

  uint32_t label() const { return stacks.front().path[depth - 1]; }
};

// The boxes that have at least `min_share` of the whole width, row by row from the root. Folds
// are closed.
std::vector<Box> lay_out(const Graph& graph, double min_share);

// Keeps the `limit` widest boxes. A box that is kept always keeps its parent.
void keep_widest(std::vector<Box>& boxes, size_t limit);

}  // namespace hotline
