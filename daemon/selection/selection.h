#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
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

  // When to scan ahead of the regular turn. The parent of a selected process cannot be charged for
  // its other children up to the scan that finds that one gone, so that scan should come soon.
  Timestamp next_early_scan() const { return next_early_scan_; }

  // Whether a process that was selected once would be again, as soon as it is busy.
  bool still_selects(const ProcessInfo& process) const;

 private:
  struct LastSeen {
    Duration cpu_time{};
    Duration time_of_children{};
    pid_t parent = 0;
    bool in_cgroup = false;
    // Its times include some that was profiled. They go to its parent when it ends.
    bool has_profiled_time = false;
  };
  using Scan = HashMap<pid_t, LastSeen>;
  // A process that has run since the scan before, and what that scan saw of it.
  struct Runner {
    ProcessInfo process;
    LastSeen before;
  };

  std::vector<pid_t> candidates() const;
  static std::set<pid_t> heirs_of_profiled_time(const Scan& earlier, std::span<const pid_t> pids);
  std::vector<ProcessInfo> select_among(std::vector<Runner> have_run, const std::set<pid_t>& known,
                                        std::optional<Timestamp> earlier_time);
  void plan_early_scan(std::span<const ProcessInfo> selected, const std::set<pid_t>& known);
  bool has_ancestor_in(const std::set<pid_t>& pids, pid_t pid) const;
  bool selects(const ProcessInfo& process, bool busy) const;
  bool matches_command(const ProcessInfo& process) const;

  Selectors selectors_;
  std::map<pid_t, std::optional<uint64_t>> start_ticks_of_pids_;
  std::set<pid_t> cgroup_members_;
  Scan last_scan_;
  std::optional<Timestamp> last_scan_time_;
  Timestamp last_new_job_;
  Timestamp next_early_scan_ = Timestamp::max();
};

}  // namespace hotline
