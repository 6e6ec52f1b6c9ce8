#include "daemon/privilege/live_task.h"

#include "base/file.h"

namespace hotline {
namespace {

Result<UniqueFd> open_if_running(pid_t id) {
  auto task = open_at(AT_FDCWD, fmt::format("/proc/{}", id), O_PATH | O_DIRECTORY);
  if (task && status_of(task->get()).has_memory) return task;
  return Error{.cause = fmt::format("there is no process {}", id), .system_code = ESRCH};
}

}  // namespace

Result<UniqueFd> open_live_task(pid_t id) {
  auto task = open_if_running(id);
  if (task) return task;
  for (const pid_t tid : threads_of(id)) {
    if (auto thread = open_if_running(tid)) return thread;
  }
  return task;
}

ProcessStatus status_of(int task) {
  return parse_process_status(read_file_at(task, "status").value_or(""));
}

}  // namespace hotline
