#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// What a dump measures. Each of its samples is one thread.
inline constexpr std::string_view dump_event = "threads";

// Where the threads are. Those at the same place are shown once, and the odd one out comes first.
std::string dump_text(const Profile& dump, const TextStyle& style);

// "0-2, 4, 6-7" for these names, of which those that are no numbers come last.
std::string ranges_text(std::span<const std::string> names);

}  // namespace hotline
