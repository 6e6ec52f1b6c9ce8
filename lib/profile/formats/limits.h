#pragma once

#include <cstddef>
#include <cstdint>

// What the readers and writers refuse. Each is far above any real profile; docs/limits.md lists
// them.
namespace hotline::profile_limits {

inline constexpr size_t line_bytes = size_t{16} << 20;
inline constexpr size_t stack_depth = 100'000;
inline constexpr size_t inflated_bytes = size_t{1} << 30;
// Real profiles compress far less than this. Input that does is a few bytes repeated, and slow to
// read.
inline constexpr size_t inflation_ratio = 500;
inline constexpr size_t bytes_at_any_ratio = size_t{32} << 20;
// Reading time grows with the number of lines and frames, which a limit on bytes bounds too
// loosely.
inline constexpr size_t inflated_lines_and_frames = 50'000'000;
// A pprof file is held in memory whole, where folded text streams through.
inline constexpr size_t pprof_bytes = size_t{256} << 20;
// A pprof file refers to stacks and names by number, so a small file can expand to a huge profile.
inline constexpr size_t pprof_expanded_bytes = size_t{1} << 30;
// Hotline itself writes no more than Timeline::most_cells, or a few for each thread.
inline constexpr size_t timeline_cells = size_t{1} << 22;
// Folded text repeats every caller on every line, and is sorted in memory before it is written.
inline constexpr size_t written_folded_bytes = size_t{1} << 30;
// Up to here a double counts exactly.
inline constexpr uint64_t count = uint64_t{1} << 53;

}  // namespace hotline::profile_limits
