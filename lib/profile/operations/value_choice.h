#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// These make another value the profile's weight, so that every view shows it.

// The resident memory at its peak. Each byte counts as a sample. The result has no timeline.
Result<Profile> with_memory_as_weight(const Profile& profile);

// One of the events that were sampled, or "memory". The error lists those that there are.
Result<Profile> with_value_as_weight(const Profile& profile, std::string_view name);

}  // namespace hotline
