#pragma once

#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Sorted lines of "root;...;leaf COUNT". Counts are rounded so that their sum stays right.
// Fails if the text would be over the limit.
Result<std::string> to_folded(const Profile& profile);

// Lines of "root;...;leaf BEFORE AFTER", with BEFORE scaled to the total of AFTER.
Result<std::string> to_folded(const Profile& before, const Profile& after);

}  // namespace hotline
