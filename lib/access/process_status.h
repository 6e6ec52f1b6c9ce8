#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace hotline {

// What /proc/ID/status says of a process or a thread.
struct ProcessStatus {
  pid_t pid = 0;  // For a thread, that of its process.
  pid_t parent = 0;
  uid_t user = 0;  // The real one.
  uid_t effective_user = 0;
  uint64_t capabilities = 0;  // The effective ones, a bit for each.
  uint64_t switches = 0;      // How often it has left a CPU.
  bool is_asleep = false;     // Or stopped.
  bool has_ended = false;
  bool has_memory = false;  // Kernel threads and ended threads have none.
  bool has_seccomp_filter = false;
};

ProcessStatus parse_process_status(std::string_view text);
Result<ProcessStatus> read_process_status(pid_t id);

// Empty once the process is gone.
std::vector<pid_t> threads_of(pid_t pid);

}  // namespace hotline
