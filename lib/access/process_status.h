#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace hotline {

// The four user ids of a task, or its four group ids. One that could not be read is `unknown`.
struct TaskIds {
  static constexpr id_t unknown = static_cast<id_t>(-1);

  id_t real = unknown;
  id_t effective = unknown;
  id_t saved = unknown;
  id_t file_system = unknown;  // Owns the files that it creates.

  bool are_known() const { return file_system != unknown; }
  bool are_all(id_t id) const {
    return real == id && effective == id && saved == id && file_system == id;
  }
};

// What /proc/ID/status says of a process or a thread.
struct ProcessStatus {
  pid_t pid = 0;            // For a thread, that of its process.
  pid_t innermost_pid = 0;  // The same in its own PID namespace.
  pid_t parent = 0;
  TaskIds user;
  TaskIds group;
  uint64_t capabilities = 0;  // The effective ones, a bit for each.
  uint64_t switches = 0;      // How often it has left a CPU.
  bool is_asleep = false;     // A stopped thread counts as asleep.
  bool has_ended = false;
  bool has_memory = false;  // Kernel threads and ended threads have none.
  bool has_seccomp_filter = false;
};

ProcessStatus parse_process_status(std::string_view text);
Result<ProcessStatus> read_process_status(pid_t id);

// The numbered entries of a folder in /proc, in order. `directory` may be AT_FDCWD.
std::vector<pid_t> ids_in(int directory, const std::string& path);

// Empty once the process is gone.
std::vector<pid_t> threads_of(pid_t pid);

// The CPUs that any of these threads may run on, in order. Nothing if the kernel does not say.
std::optional<std::vector<int>> cpus_allowed_for(std::span<const pid_t> threads);

}  // namespace hotline
