#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Whether a file that starts with these bytes is pprof, whole or damaged, rather than text.
bool looks_like_pprof(std::string_view head);

// Reads the inflated bytes of a pprof file, ours or another tool's.
Result<Profile> parse_pprof(std::string_view bytes);

}  // namespace hotline
