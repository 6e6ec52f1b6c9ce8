#pragma once

#include <string>

#include "flamegraph/graph.h"
#include "report/findings/finding.h"

namespace hotline {

// Appends what the report page needs beside the data of its flame graph. page/report/recording.js
// describes and reads it. `explanation` is of the profile `explained`.
void append_report_data(std::string& xml, const Graph& graph, const Profile& explained,
                        const Explanation& explanation);

}  // namespace hotline
