#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "flamegraph/graph.h"

namespace hotline {

// The stacks in lexicographic order of their paths, whose labels are all below `label_count`.
// Stacks with equal paths keep their order.
std::vector<Graph::Stack> sorted_by_path(std::span<const Graph::Stack> stacks, size_t label_count);

}  // namespace hotline
