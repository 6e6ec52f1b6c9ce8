#include "profile/gaps.h"

namespace hotline {

Gaps gaps_in(const Profile& profile) {
  const auto fraction = [](double part, double of) { return part > 0 && of > 0 ? part / of : 0; };
  const Quality& quality = profile.metadata.quality;
  const Cost whole = profile.whole();
  const auto lost = static_cast<double>(quality.lost_samples);
  const auto counted = static_cast<double>(quality.counted_weight);
  return {.lost = fraction(lost, lost + whole.samples),
          .truncated = fraction(static_cast<double>(quality.truncated_samples), whole.samples),
          .unnamed = fraction(static_cast<double>(quality.unnamed_samples), whole.samples),
          .uncovered = fraction(counted - whole.weight, counted)};
}

}  // namespace hotline
