#pragma once

#include <cstdint>
#include <string>

#include "flamegraph/graph.h"
#include "flamegraph/header.h"

namespace hotline {

// The graph as a viewer without scripts shows it. Its horizontal lengths are percentages and its
// labels are clipped, so it is right at any width.
struct Picture {
  std::string markup;
  uint64_t height = 0;
};

Picture draw_picture(const Graph& graph, const Header& header, const FlameGraphOptions& options);

}  // namespace hotline
