#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// The few functions with the most own time, each with the user's nearest lines that lead to it.
// Shares are of all samples but the sleep of idle threads, which gets one row at the end. Empty for
// a profile without samples.
std::string hottest_frames_text(const Profile& profile, const TextStyle& style);

}  // namespace hotline
