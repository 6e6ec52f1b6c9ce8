#pragma once

#include <string>
#include <vector>

#include "flamegraph/colours.h"
#include "flamegraph/graph.h"

namespace hotline {

// What stands above the boxes, in the picture and in the page alike. Any of it may be empty.
struct Header {
  std::string title;
  std::string subtitle;
  std::string facts;  // Event, duration and samples.
  std::string loss;   // What the recording could not see.
  std::vector<Swatch> legend;
};

Header make_header(const Graph& graph, const FlameGraphOptions& options);

}  // namespace hotline
