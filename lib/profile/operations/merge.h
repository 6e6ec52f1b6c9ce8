#pragma once

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Refuses two profiles that measure different things. Folded input names no event, so it fits any.
Result<void> check_same_event(const Metadata& first, const Metadata& second);

// Adds `more` to `total`, in time proportional to the size of `more`. Samples without an event get
// the mean period of those with one. Timelines are aligned by wall-clock time, and only the
// columns that both profiles have remain.
Result<void> merge(Profile& total, const Profile& more);

}  // namespace hotline
