#pragma once

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Whether every sample has a time.
bool has_times(const Profile& profile);
// The error for one that has not, to go after its name.
Error lacks_times();

// From the profile's start to its end. That is longer than its duration if it joins separate runs.
WallSpan extent_of(const Profile& profile);

// The samples of the intervals whose middle lies in the span. The result's start and duration are
// those of these intervals. The profile must have times.
Profile cut_to(const Profile& profile, WallSpan span);

// Turns a profile's values into seconds: of CPU time, or with --wall of a thread's time.
class Seconds {
 public:
  explicit Seconds(const Profile& profile);

  // False for folded text, and for old recordings of events such as cache misses. Each sample then
  // counts as one.
  bool are_known() const { return are_known_; }
  double of(const Values& values) const {
    return column_ ? values.extra[*column_] / 1e9 : values.cost.weight * per_weight_;
  }
  // On average.
  double per_weight() const { return per_weight_; }
  double per_sample() const { return per_sample_; }

 private:
  std::optional<size_t> column_;
  double per_weight_ = 0;
  double per_sample_ = 0;
  bool are_known_ = true;
};

}  // namespace hotline
