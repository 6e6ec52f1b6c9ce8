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
#include "daemon/selection/process_facts.h"

namespace hotline {

// Finds the processes that the selectors fit. It looks at no more of the machine than they make
// necessary, and reads nothing about a process that has not run since the last scan.
class Selection {
 public:
  // A `pid` selector is tied to the process that has the PID when the selector first appears.
  void configure(const Selectors& selectors);

  // The selected processes that are not `known`. Each is offered again whenever it has run.
  std::vector<ProcessFacts> scan(const std::set<pid_t>& known);

  // Whether a process that was selected once would be again, as soon as it is busy.
  bool still_selects(const ProcessFacts& process) const;

 private:
  struct Sighting {
    Duration cpu_time{};
    bool in_cgroup = false;
  };

  std::vector<pid_t> candidates() const;
  bool selects(const ProcessFacts& process, bool busy) const;
  bool matches_command(const ProcessFacts& process) const;

  Selectors selectors_;
  std::map<pid_t, std::optional<uint64_t>> start_ticks_of_pids_;
  std::set<pid_t> cgroup_members_;
  HashMap<pid_t, Sighting> last_scan_;
  bool has_scanned_ = false;
};

}  // namespace hotline
