#pragma once

#include <optional>
#include <vector>

#include "profile/activity/activity.h"
#include "profile/profile.h"

namespace hotline {

// A stretch of a run in which it does one thing, or repeats the same things.
struct Phase {
  WallSpan span;
  double cpu_seconds = 0;
  uint64_t resident_bytes = 0;  // At their peak. 0 if not known.
  ActivityMix activities;       // In seconds, like the next.
  double seconds_of_line = 0;
  std::optional<FrameId> line;  // The user's heaviest.

  double cores() const {
    return span.length() > Duration() ? cpu_seconds / seconds_in(span.length()) : 0;
  }
};

// In order. The profile must have times.
std::vector<Phase> phases_of(const Profile& profile);

}  // namespace hotline
