#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// The names in the output tree: UID/FOLDER/STEM.pb.gz and UID/FOLDER/STEM.folded.
namespace hotline {

inline constexpr std::string_view pprof_extension = ".pb.gz";
inline constexpr std::string_view folded_extension = ".folded";

// Takes the samples of the processes that are past the limit on folders in one window.
inline constexpr std::string_view overflow_folder = "others-0";

// `job` is a valid job label.
std::string job_folder(std::string_view job);
// `name` may be any bytes.
std::string process_folder(std::string_view name, pid_t pid);
bool is_profile_folder(std::string_view name);

// "20261225T053000Z"; for later windows that start in the same second, "20261225T053000Z_2".
std::string window_stem(std::chrono::system_clock::time_point start, int number = 1);
// The stem, if this is the name of a window's file, or of a merged one.
std::optional<std::string_view> stem_of_window_file(std::string_view name);
// Whether this is a temporary file, left by a daemon that was killed while writing a window.
bool is_unfinished_window_file(std::string_view name);

}  // namespace hotline
