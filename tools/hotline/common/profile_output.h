#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// ".folded, .pb.gz, ... or .pstats", for --help.
std::string output_extensions();

// Says beforehand what write_profile() would fail on: an unknown extension, an unwritable path.
Result<void> check_profile_output(const std::string& path);

// In the format that the extension names. "-" and paths under /dev get folded stacks.
Result<std::string> render_profile(const Profile& profile, const std::string& path);
Result<void> write_profile(const Profile& profile, const std::string& path);

// To check or write several paths. They stop at the first error.
Result<void> check_profile_outputs(std::span<const std::string> paths);
Result<void> write_profiles(const Profile& profile, std::span<const std::string> paths);

// The end of `path` that names its format, such as ".pb.gz". A stream's is that of folded stacks.
std::string_view profile_extension_of(const std::string& path);

// Whether write_profile() would write folded stacks there.
bool is_folded_output(const std::string& path);
// Whether the format that it names stores the timeline.
bool output_holds_times(const std::string& path);

}  // namespace hotline
