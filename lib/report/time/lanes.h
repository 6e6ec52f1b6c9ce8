#pragma once

#include <string>

#include "profile/label.h"
#include "report/text_style.h"

namespace hotline {

// A row of characters for each thread, rank or the like, which shows what it did when. If there are
// more than `limit`, those that worked the most and the least are shown. The profile must have
// times.
std::string lanes_text(const Profile& profile, Label label, size_t limit, const TextStyle& style);

}  // namespace hotline
