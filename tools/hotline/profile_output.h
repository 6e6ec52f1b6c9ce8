#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Says beforehand what write_profile() would fail on: an unknown extension, an unwritable path.
Result<void> check_profile_output(const std::string& path);

// Writes in the format that the extension names. "-" and paths under /dev get folded stacks.
Result<void> write_profile(const Profile& profile, const std::string& path);

// The same two for several paths. They stop at the first error.
Result<void> check_profile_outputs(std::span<const std::string> paths);
Result<void> write_profiles(const Profile& profile, std::span<const std::string> paths);

// Whether write_profile() would write folded stacks there.
bool is_folded_output(const std::string& path);

}  // namespace hotline
