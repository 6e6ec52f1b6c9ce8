#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "daemon/cpu_time_reading.h"

namespace hotline {

// All that the supervisor learns about a process. None of it comes from the process's memory, so
// no target can stall the reading.
struct ProcessInfo {
  pid_t pid = 0;
  uint64_t start_ticks = 0;  // Its start time, which distinguishes processes with the same PID.
  std::string name;
  uid_t uid = 0;  // The real ids.
  gid_t gid = 0;
  bool is_protected = false;  // It is setuid or not dumpable, so its user may not inspect it.
  pid_t parent = 0;
  Duration time_of_children{};  // See TaskStat.
  // If a scan has just selected it: as of the scan before. What it has used since has no samples.
  std::optional<CpuTimeReading> before_selection;
};

// Returns nothing for a process that has exited, a thread's id or a kernel thread.
std::optional<ProcessInfo> read_process_info(pid_t pid);

// The sum over all its threads. This opens no file and needs no permission.
std::optional<Duration> cpu_time_of(pid_t pid);

}  // namespace hotline
