#pragma once

#include "profile/profile.h"

namespace hotline {

// What a recording could not see, each as a fraction.
struct Gaps {
  double lost = 0;       // Of the samples that were taken.
  double truncated = 0;  // Of those that were kept, like the next.
  double unnamed = 0;
  // Of the weight that is shown, what passes through [python?].
  double unknown_python = 0;
  double kernel = 0;     // Likewise for [kernel].
  double uncovered = 0;  // Of what the counters read: counted, but in no sample.
};

Gaps gaps_in(const Profile& profile);

// For a profile that has some of the samples of `whole`. What no sample carries, such as the
// losses, is shared out in proportion.
Quality quality_of_part(const Profile& part, const Profile& whole);

}  // namespace hotline
