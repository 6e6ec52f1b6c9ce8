#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// The few functions with the most own time, each with the user's nearest lines that lead to it.
// Every share is of all samples. Empty for a profile without any.
std::string hottest_frames_text(const Profile& profile, const TextStyle& style);

}  // namespace hotline
