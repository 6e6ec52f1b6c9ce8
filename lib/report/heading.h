#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// "python fit.py: 2,997 samples of cpu-clock at 999 Hz, 3.00 s of CPU time in 3.10 s", and then
// what the recording missed, if anything. Ends in a newline.
std::string heading_text(const Profile& profile, const TextStyle& style);

// What a reader must know to understand the text that is `shown`: that idle threads are set aside,
// and what its markers mean. It can be empty.
std::string legend_text(const Profile& profile, std::string_view shown, const TextStyle& style);

// The text, then its legend, and by which rule frames are the user's.
std::string with_footer(const Profile& profile, const std::string& shown, const TextStyle& style);

}  // namespace hotline
