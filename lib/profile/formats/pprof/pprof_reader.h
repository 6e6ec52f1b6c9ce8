#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Reads the inflated bytes of a pprof file, ours or another tool's. See ReadOptions.
Result<Profile> parse_pprof(std::string_view bytes, bool with_timeline = true,
                            int64_t most_intervals = Timeline::most_intervals);

}  // namespace hotline
