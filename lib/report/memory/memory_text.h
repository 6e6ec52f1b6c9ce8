#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

// These take a profile whose weights are memory; see with_memory_as_weight().
namespace hotline {

// "1.2 GB resident at the peak, 3.10 s into a run of 4.00 s".
std::string peak_text(const Profile& memory);

// The user's `limit` largest lines in bytes, and the markers that hold much. One a line.
std::string memory_lines_text(const Profile& memory, size_t limit, const TextStyle& style);

// What the figures mean, and the markers that the profile has.
std::string memory_legend_text(const Profile& memory, const TextStyle& style);

}  // namespace hotline
