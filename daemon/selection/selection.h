#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "daemon/config/config.h"
#include "daemon/selection/process_info.h"

namespace hotline {

// Finds the processes that match the selectors. It lists only as many processes as the selectors
// require, and reads nothing about one that has not run since the last scan.
class Selection {
 public:
  // A `pid` selector is tied to the process that has the PID when the selector first appears.
  void configure(const Selectors& selectors);

  // Returns the selected processes that are not in `known`. One that stays unknown is returned
  // again each time it has run.
  std::vector<ProcessInfo> scan(const std::set<pid_t>& known);

  // Whether a process that was selected once would be again, as soon as it is busy.
  bool still_selects(const ProcessInfo& process) const;

 private:
  struct LastSeen {
    Duration cpu_time{};
    bool in_cgroup = false;
  };

  std::vector<pid_t> candidates() const;
  bool selects(const ProcessInfo& process, bool busy) const;
  bool matches_command(const ProcessInfo& process) const;

  Selectors selectors_;
  std::map<pid_t, std::optional<uint64_t>> start_ticks_of_pids_;
  std::set<pid_t> cgroup_members_;
  HashMap<pid_t, LastSeen> last_scan_;
  bool has_scanned_ = false;
};

}  // namespace hotline
