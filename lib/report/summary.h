#pragma once

#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// What a recording ends with: its activities, the user's heaviest lines and its first findings. The
// lines get the room that `most_lines` leaves. Shares are of all samples but the sleep of idle
// threads. Empty for a profile without samples.
std::string summary_text(const Profile& profile, size_t most_lines, const TextStyle& style);

}  // namespace hotline
