#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Reads the inflated bytes of a pprof file, ours or another tool's.
Result<Profile> parse_pprof(std::string_view bytes, bool with_timeline = true);

}  // namespace hotline
