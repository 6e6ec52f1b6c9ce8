#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "daemon/orders.h"
#include "profile/profile.h"

namespace hotline {

// Chooses the folder for each process's samples: that of its job, else its own if it was selected
// itself, else that of its nearest selected ancestor. So a build does not fill a folder for each
// compiler that it runs.
class ProcessHomes {
 public:
  void add_selected(const orders::Follow& process);
  void add_child(pid_t child, pid_t parent);
  // Whether the PID's home is that of an earlier process, which was selected too.
  bool has_earlier_holder(const orders::Follow& process) const;
  void forget(pid_t pid) { homes_.erase(pid); }
  void keep_only(std::span<const pid_t> sorted_pids);

  // Also notes the process's job, for locate().
  std::string folder_of(const Labels& labels);
  std::optional<control::Location> locate(pid_t pid) const;

 private:
  struct Home {
    std::string folder;
    std::chrono::system_clock::time_point since = std::chrono::system_clock::now();
    std::optional<uint64_t> own_start_ticks;  // If it was selected itself.
    std::string job;                          // Of its latest samples.
  };

  std::map<pid_t, Home> homes_;
};

}  // namespace hotline
