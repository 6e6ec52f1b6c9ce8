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
// compiler that it runs. A process stays in its job, and its children start there, since the next
// program's environment may be cleared, or gone before it can be read.
class ProcessFolders {
 public:
  void add_selected(const worker_protocol::Follow& process);
  void add_child(pid_t child, pid_t parent);
  void add_program(const Labels& labels);
  // Whether this PID still has the folder of an earlier selected process.
  bool is_reused_pid(const worker_protocol::Follow& process) const;
  void forget(pid_t pid) { folders_.erase(pid); }
  // Forgets the other processes, once they have had no use since the last call.
  void keep_only(std::span<const pid_t> sorted_pids);

  std::string folder_of(const Labels& labels);
  std::optional<control::Location> locate(pid_t pid) const;

 private:
  struct Assignment {
    std::string folder;
    std::chrono::system_clock::time_point since = std::chrono::system_clock::now();
    std::optional<uint64_t> own_start_ticks;  // If it was selected itself.
    std::string job;
    bool is_in_use = true;
  };

  std::map<pid_t, Assignment> folders_;
};

}  // namespace hotline
