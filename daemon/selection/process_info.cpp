#include "daemon/selection/process_info.h"

#include <sys/stat.h>

#include <ctime>

#include "access/task_stat.h"
#include "base/file.h"
#include "daemon/privilege/live_task.h"

namespace hotline {

std::optional<ProcessInfo> read_process_info(pid_t pid) {
  const auto process = open_at(AT_FDCWD, fmt::format("/proc/{}", pid), O_PATH | O_DIRECTORY);
  if (!process) return std::nullopt;
  const auto stat = parse_task_stat(read_file_at(process->get(), "stat").value_or(""));
  if (!stat) return std::nullopt;
  const auto task = stat->exited ? open_live_task(pid) : open_at(process->get(), ".", O_PATH);
  if (!task) return std::nullopt;

  const ProcessStatus status = status_of(task->get());
  // The kernel gives the files of a process that is not dumpable to root.
  struct stat file{};
  if (status.pid != pid || !status.has_memory || ::fstatat(task->get(), "status", &file, 0) != 0) {
    return std::nullopt;
  }
  const uid_t uid = status.user.real;
  return ProcessInfo{.pid = pid,
                     .start_ticks = stat->start_ticks,
                     .name = stat->name,
                     .uid = uid,
                     .gid = status.group.real,
                     .is_protected = !status.user.are_all(uid) || file.st_uid != uid,
                     .parent = stat->parent,
                     .time_of_children = stat->time_of_children};
}

std::optional<Duration> cpu_time_of(pid_t pid) {
  // What clock_getcpuclockid() gives, without its system call to see whether the process exists.
  constexpr uint32_t scheduler_time = 2;
  const auto clock = static_cast<clockid_t>(~static_cast<uint32_t>(pid) << 3 | scheduler_time);
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return {};
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace hotline
