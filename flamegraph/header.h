#pragma once

#include <string>
#include <vector>

#include "flamegraph/colours.h"
#include "flamegraph/graph.h"

namespace hotline {

// The text above the boxes, in both the static picture and the interactive page. Any may be empty.
struct Header {
  std::string title;
  std::string subtitle;
  std::string facts;  // Event, duration and samples.
  std::string loss;   // What the recording could not see.
  std::vector<Swatch> legend;
};

Header make_header(const Graph& graph, const FlameGraphOptions& options);

}  // namespace hotline
