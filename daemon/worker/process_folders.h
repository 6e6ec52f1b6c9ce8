#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "daemon/worker_protocol.h"
#include "profile/profile.h"

namespace hotline {

// Chooses the folder for each process's samples: that of its job, else its own if it was selected
// itself, else that of its nearest selected ancestor. So a build does not fill a folder for each
// compiler that it runs.
class ProcessFolders {
 public:
  void add_selected(const worker_protocol::Follow& process);
  void add_child(pid_t child, pid_t parent);
  // Whether this PID still has the folder of an earlier selected process.
  bool is_reused_pid(const worker_protocol::Follow& process) const;
  void forget(pid_t pid) { folders_.erase(pid); }
  void keep_only(std::span<const pid_t> sorted_pids);

  // Also notes the process's job, for locate().
  std::string folder_of(const Labels& labels);
  std::optional<control::Location> locate(pid_t pid) const;

 private:
  struct Assignment {
    std::string folder;
    std::chrono::system_clock::time_point since = std::chrono::system_clock::now();
    std::optional<uint64_t> own_start_ticks;  // If it was selected itself.
    std::string job;                          // Of its latest samples.
  };

  std::map<pid_t, Assignment> folders_;
};

}  // namespace hotline
