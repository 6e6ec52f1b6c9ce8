#pragma once

#include <sys/types.h>

#include "access/process_status.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// The folder in /proc of a process or a thread. For a process whose main thread has ended, that of
// another thread, since only those still show its memory.
Result<UniqueFd> open_live_task(pid_t id);

// Reads the status of the task whose /proc folder is open as `task`. Empty if it has exited.
ProcessStatus status_of(int task);

}  // namespace hotline
