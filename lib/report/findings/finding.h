#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/activity/activity.h"

namespace hotline {

// Something that a run spent time on, and perhaps need not have.
struct Finding {
  std::string kind;             // An activity, or "imbalance", "idle-cores" and the like.
  double seconds = 0;           // The time at stake, in core-seconds.
  double share = 0;             // Of the run's cost. Idle cores that it counts are part of that.
  std::optional<FrameId> line;  // The user's line that is most to blame.
  std::string text;             // What was seen. Whole sentences, like the next.
  std::string advice;           // One thing to try.
};

// The verdict on a run.
struct Explanation {
  double seconds = 0;  // How long the run took. This and the cores are 0 if not known.
  double cores_allowed = 0;
  double cores_used = 0;
  ActivityMix activities;         // In seconds.
  std::vector<Finding> findings;  // The costliest first.
  // What most of two activities is, where their plain names would send the reader the wrong way.
  bool only_loads_cache = false;
  bool collects_at_exit = false;
};

}  // namespace hotline
