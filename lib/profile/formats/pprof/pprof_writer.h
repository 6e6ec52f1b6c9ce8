#pragma once

#include <string>

#include "profile/profile.h"

namespace hotline {

// The whole recording as a gzipped pprof file.
std::string to_pprof(const Profile& profile);

}  // namespace hotline
