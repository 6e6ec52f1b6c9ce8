#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

struct ReadOptions {
  bool keep_order = false;        // See Profile::keeps_order.
  bool refuse_bad_lines = false;  // For a file that may well be no profile at all.
  bool with_timeline = true;
  // Wide intervals are faster to read and to merge.
  int64_t most_intervals = Timeline::most_intervals;
  bool is_latin1 = false;  // Folded text is in ISO-8859-1, not in UTF-8.
};

struct LoadedProfile {
  Profile profile;                // Of two-column folded input, the second column.
  std::optional<Profile> before;  // The first column.
  std::vector<Advice> advice;
};

// Reads folded text or pprof, gzipped or not; the content decides which. A valid input without
// samples gives a profile without entries.
Result<LoadedProfile> read_profile(int fd, const ReadOptions& options = {});
Result<LoadedProfile> parse_profile(std::string_view bytes, const ReadOptions& options = {});

}  // namespace hotline
