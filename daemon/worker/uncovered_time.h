#pragma once

#include <functional>
#include <string>

#include "daemon/cpu_time_reading.h"
#include "profile/operations/split.h"
#include "sampling/sampler.h"

namespace hotline {

// The CPU time of each folder that is in no sample: that of processes which lived for less than a
// period, and what a process used just before it was selected.
class UncoveredTime {
 public:
  // Call it just after the process has got its counters.
  void add_time_since(const CpuTimeReading& before, pid_t pid);

  // Corrects what each part of `whole` has counted, and adds a part without samples for each other
  // folder that has used a period or more.
  void hand_out(const UnsampledWeights& unsampled, const Profile& whole,
                const std::function<std::string(const Labels&)>& folder_of, ProfileParts& parts);

 private:
  std::map<pid_t, Duration> before_selection_;
};

}  // namespace hotline
