// The names of the frames that stand for no code. docs/formats.md explains each to users.
#pragma once

#include <array>
#include <string_view>

namespace hotline::markers {

inline constexpr std::string_view truncated = "[truncated]";
inline constexpr std::string_view unknown_python_caller = "[python?]";
// Between a caller and the work that a pool's thread did for it.
inline constexpr std::string_view worker = "[worker]";
// Between a line that waited and what another thread or a child process ran during that wait.
inline constexpr std::string_view meanwhile = "[meanwhile]";
// Between an event loop that slept and a task that was waiting in it.
inline constexpr std::string_view awaiting = "[awaiting]";
// A leaf: time in the kernel, where this user may not take samples.
inline constexpr std::string_view kernel = "[kernel]";
// Each of these three stands for all the frames of a runtime's internals.
inline constexpr std::string_view gc = "[gc]";
inline constexpr std::string_view gil = "[gil]";            // Waiting for Python's global lock.
inline constexpr std::string_view dispatch = "[dispatch]";  // Choosing a method or an overload.
// Memory that no line is charged with: it was resident at the attach; it is of programs, libraries
// and other privately mapped files; no sample shows who touched it.
inline constexpr std::string_view before_recording = "[before recording]";
inline constexpr std::string_view mapped_files = "[mapped files]";
inline constexpr std::string_view unplaced = "[unplaced]";
inline constexpr std::string_view off_cpu = "[off-cpu]";
inline constexpr std::string_view unknown = "[unknown]";
inline constexpr std::string_view filtered = "[filtered]";  // The filters left no frame.

inline constexpr std::array all = {
    truncated, unknown_python_caller, worker,       meanwhile, awaiting, kernel,  gc,      gil,
    dispatch,  before_recording,      mapped_files, unplaced,  off_cpu,  unknown, filtered};

}  // namespace hotline::markers
