#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Sorted lines of "root;...;leaf COUNT". Counts are rounded so that their sum stays right.
// Fails if the text would be over the limit.
Result<std::string> to_folded(const Profile& profile);

// Lines of "root;...;leaf BEFORE AFTER". BEFORE is multiplied by `scale`, or without one, brought
// to the total of AFTER.
Result<std::string> to_folded(const Profile& before, const Profile& after,
                              std::optional<double> scale = {});

}  // namespace hotline
