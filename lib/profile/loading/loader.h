#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "profile/formats/reader.h"
#include "profile/loading/wall_time.h"

namespace hotline {

struct LoadOptions {
  bool keep_order = false;     // See Profile::keeps_order.
  bool with_timeline = false;  // Most commands need only the totals, which are faster to merge.
  // Only the files whose time overlaps this span are read.
  std::optional<WallTime> since;
  std::optional<WallTime> until;
};

// Reads and merges PROFILE operands: files, folders and "-". Finding no sample is an error.
// `before` is set only if every file has two columns.
Result<LoadedProfile> load_profiles(std::span<const std::string> operands,
                                    const LoadOptions& options = {});

}  // namespace hotline
