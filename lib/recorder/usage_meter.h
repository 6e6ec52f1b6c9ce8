#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "process/proc_directory.h"
#include "profile/usage.h"

namespace hotline {

// Keeps one process's resident memory over time, and the CPUs that it may use.
class UsageMeter {
 public:
  UsageMeter(const Host& host, const ProcDirectory& proc, uint32_t allotted_cpus)
      : host_(host), proc_(proc), usage_{.allotted_cpus = allotted_cpus} {}

  // Call regularly. `threads` is by id.
  void read(const std::map<pid_t, std::string>& threads);
  ProcessUsage so_far() const;
  // Forgets what so_far() has returned.
  void restart();

 private:
  const Host& host_;
  const ProcDirectory& proc_;
  ProcessUsage usage_;
  uint64_t resident_ = 0;  // As last noted.
  uint64_t readings_ = 0;
};

}  // namespace hotline
