#pragma once

#include "report/findings/finding.h"

namespace hotline {

// Findings need no finer times than this.
inline constexpr size_t most_slices_of_a_run = 32;

// Filters must not have removed frames from the profile. Without times it gets fewer findings.
Explanation explain(const Profile& profile);

}  // namespace hotline
