#pragma once

#include <string>

#include "flamegraph/graph.h"
#include "flamegraph/header.h"

namespace hotline {

// Appends the elements from which the script draws: every stack, however narrow, so that zoom,
// search and the redraws are exact. page/profile.js describes and reads them.
void append_page_data(std::string& svg, const Graph& graph, const Header& header,
                      const FlameGraphOptions& options);

// Roughly how many bytes that appends.
size_t estimated_page_data_size(const Graph& graph);

}  // namespace hotline
