#pragma once

#include <functional>
#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// For a profile whose stacks have got `depth` markers from --split: each part's name and share, and
// below that what `text_of` gives for it. A part's shares are those of the whole profile.
std::string split_tables_text(const Profile& profile, size_t depth,
                              const std::function<std::string(const Profile&)>& text_of,
                              const TextStyle& style);

}  // namespace hotline
