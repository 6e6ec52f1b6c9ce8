#pragma once

#include "report/findings/finding.h"

namespace hotline {

// Filters must not have removed frames from the profile. Without times it gets fewer findings.
Explanation explain(const Profile& profile);

}  // namespace hotline
