#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/config/config.h"
#include "profile/loading/window_file.h"

namespace hotline {

// Windows of one folder that should become one file.
struct Merge {
  uid_t user = 0;
  std::string folder;
  std::string stem;  // Of the merged file.
  WindowFile time;
  std::vector<std::string> sources;  // Their stems.
  uint64_t bytes = 0;

  std::string path() const;  // Below the output folder, without an extension.
};

struct DiskUsage {
  uint64_t bytes = 0;
  std::optional<WallTime> oldest;
  std::deque<Merge> merges;  // What would make room, the least harmful first.
};

// What cannot be merged.
struct MergeLimits {
  WallTime settled;              // Windows that start after this may be still to come.
  std::set<std::string> failed;  // See Merge::path().
};

// Over this share of its limit, the tree is made smaller without loss of samples.
inline constexpr double crowded_share = 0.8;

uint64_t size_limit(const Retention& retention);
std::chrono::seconds age_limit(const Retention& retention);

// Deletes the windows that are too old. If the tree is crowded, deletes folded files, which can be
// made from the pprof files, and plans merges. If it is still too large, deletes the oldest
// windows. Space is taken from those who have most, so that no user can push out the others.
DiskUsage enforce_retention(int tree, const Retention& retention,
                            std::chrono::system_clock::time_point now, const MergeLimits& limits);

}  // namespace hotline
