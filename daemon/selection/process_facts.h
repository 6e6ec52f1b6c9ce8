#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"

namespace hotline {

// All that the supervisor learns about a process. None of it comes from the process's memory, so
// no target can stall the reading.
struct ProcessFacts {
  pid_t pid = 0;
  uint64_t start_ticks = 0;  // Tells it from other holders of the PID.
  std::string name;
  uid_t uid = 0;  // The real ids.
  gid_t gid = 0;
  bool guarded = false;  // It is setuid or not dumpable, so that its user may not look into it.
};

// Nothing for what has ended, for a thread's id and for a kernel thread.
std::optional<ProcessFacts> facts_about(pid_t pid);

// Of all its threads. It opens no file and takes no permission.
std::optional<Duration> cpu_time_of(pid_t pid);

}  // namespace hotline
