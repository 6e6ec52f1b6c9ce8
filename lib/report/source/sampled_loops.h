#pragma once

#include <vector>

#include "profile/profile.h"

namespace hotline {

// An innermost loop, with the time that this profile's samples spent in it.
struct SampledLoop {
  LoopMix mix;
  FrameId line{};          // The heaviest of its lines.
  double line_share = 0;   // The part of that line's time that is in this loop.
  double weight = 0;       // Of all its lines. For the user's loops, with what they call.
  double math_weight = 0;  // The part in calls of exp(), sin() and the like.
  double call_weight = 0;  // The part in other calls.

  bool calls_scalar_math() const { return math_weight > 0 && math_weight >= weight / 4; }
};

// The heaviest first. A library's loop that is inlined into the user's code is the user's.
std::vector<SampledLoop> sampled_loops_of(const Profile& profile);

}  // namespace hotline
