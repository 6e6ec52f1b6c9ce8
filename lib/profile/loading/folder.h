#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/loading/wall_time.h"

namespace hotline {

struct FoundProfile {
  std::string path;
  bool named_as_profile = false;       // It has a profile's extension, so it is meant as one.
  std::optional<WallTime> start;       // From the name, if it is one of the daemon's windows.
  std::optional<WallTime> next_start;  // Of the following window in the same folder.
  std::chrono::seconds merged_span{};  // See WindowFile.
  std::string twin;                    // The same profile in the next fullest format, if any.
};

// The files in a folder and below that may be profiles, sorted by path. Of those that differ only
// in their extension, the fullest format is taken. Folders that cannot be read go into `advice`.
Result<std::vector<FoundProfile>> find_profiles(const std::string& folder,
                                                std::vector<Advice>& advice);

}  // namespace hotline
