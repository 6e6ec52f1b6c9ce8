#pragma once

#include <functional>
#include <map>
#include <string>

#include "profile/profile.h"

namespace hotline {

using ProfileParts = std::map<std::string, Profile>;

// Divides the samples by the name that `part_of` gives their labels; an empty name drops them.
ProfileParts split_profile(const Profile& profile,
                           const std::function<std::string(const Labels&)>& part_of);

}  // namespace hotline
