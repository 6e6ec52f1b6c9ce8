#pragma once

#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

struct AlignedProfile {
  Profile profile;
  std::vector<Advice> advice;  // On what could not be lined up.
};

// The earlier of two runs, with the names that its files and programs have in the later one, and
// if `with_lines`, with that one's line numbers too. A line that is gone is in "old FILE".
AlignedProfile aligned_with(const Profile& before, const Profile& after, bool with_lines);

}  // namespace hotline
