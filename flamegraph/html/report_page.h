#pragma once

#include <string>

#include "profile/operations/filter.h"
#include "profile/profile.h"

namespace hotline {

// One HTML file that loads nothing: findings, timeline, flame graph and source. Where its script
// does not run, it still has the findings, the heaviest lines and a picture.
//
// Activities are judged from whole stacks, so the profile must have all its frames; see
// Filter::only_disowns. The page leaves out those that `filter` does not keep.
std::string render_report_page(const Profile& profile, const Filter& filter = {});

}  // namespace hotline
