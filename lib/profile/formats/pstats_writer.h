#pragma once

#include <string>

#include "profile/profile.h"

namespace hotline {

// The file that cProfile would save, for Python's pstats and SnakeViz. Its "calls" are samples.
std::string to_pstats(const Profile& profile);

}  // namespace hotline
