#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// "python fit.py: 2,997 samples of cpu-clock at 999 Hz, 3.00 s of CPU time in 3.10 s", and then
// what the recording missed, if anything. Ends in a newline.
std::string heading_text(const Profile& profile, const TextStyle& style);

// What a reader must know to understand the shares: that idle threads are set aside, and what
// [meanwhile] means. Empty if neither applies.
std::string legend_text(const Profile& profile, const TextStyle& style);

// The legend, and by which rule frames are the user's.
std::string footer_text(const Profile& profile, const TextStyle& style);

}  // namespace hotline
