#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "profile/formats/reader.h"
#include "profile/loading/part_shelf.h"
#include "profile/loading/wall_time.h"

namespace hotline {

struct LoadOptions {
  bool keep_order = false;     // See Profile::keeps_order.
  bool with_timeline = false;  // Most commands need only the totals, which are faster to merge.
  int64_t most_intervals = Timeline::most_intervals;  // In each file, unless that is to be cut.
  bool is_latin1 = false;                             // See ReadOptions.
  // Only the files whose time overlaps this span are read.
  std::optional<WallTime> since;
  std::optional<WallTime> until;
  // Of those, only the samples in this span count.
  std::optional<CutPoint> from;
  std::optional<CutPoint> to;
};

// Reads and merges PROFILE operands: files, folders and "-". Finding no sample is an error.
// `before` is set only if every file has two columns.
Result<LoadedProfile> load_profiles(std::span<const std::string> operands,
                                    const LoadOptions& options = {});

// The same, but the samples are merged apart by the name that `part_of` gives their labels.
// Each part goes to `visit`. Returns the advice on the files.
Result<std::vector<Advice>> load_profile_parts(
    std::span<const std::string> operands, const LoadOptions& options,
    const std::function<std::string(const Labels&)>& part_of, const PartShelf::Visit& visit);

}  // namespace hotline
