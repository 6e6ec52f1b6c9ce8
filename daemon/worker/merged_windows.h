#pragma once

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Joins the windows of an hour or a day into a profile that is much smaller than they are. Every
// stack keeps its samples, by job, rank, command and thread name. What is given up is fine timing,
// and the ids of the threads and processes that hardly ran.
class MergedWindows {
 public:
  explicit MergedWindows(Duration span) : span_(span) {}

  Result<void> add(const Profile& window);
  const Profile& profile() const { return total_; }

 private:
  Duration span_;
  Profile total_;
};

}  // namespace hotline
