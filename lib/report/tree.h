#pragma once

#include <cstdint>
#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

struct TreeOptions {
  double min_share = 0;  // Lighter calls are left out.
  size_t max_depth = SIZE_MAX;
};

// The call tree from the root down, with total and own shares.
std::string tree_text(const Profile& profile, const TreeOptions& options, const TextStyle& style);

}  // namespace hotline
