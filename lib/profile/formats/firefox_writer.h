#pragma once

#include <string>

#include "profile/profile.h"

namespace hotline {

// The Firefox Profiler's processed format, gzipped. Samples without a time follow each other.
std::string to_firefox(const Profile& profile);

}  // namespace hotline
