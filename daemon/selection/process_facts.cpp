#include "daemon/selection/process_facts.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "base/file.h"
#include "base/text.h"
#include "daemon/privilege/live_task.h"
#include "process/proc_text.h"

namespace hotline {

std::optional<ProcessFacts> facts_about(pid_t pid) {
  const auto process = open_at(AT_FDCWD, fmt::format("/proc/{}", pid), O_PATH | O_DIRECTORY);
  if (!process) return std::nullopt;
  const auto stat = parse_task_stat(read_file_at(process->get(), "stat").value_or(""));
  if (!stat) return std::nullopt;
  const auto task = stat->exited ? open_live_task(pid) : open_at(process->get(), ".", O_PATH);
  if (!task) return std::nullopt;

  const std::string status = read_file_at(task->get(), "status").value_or("");
  const auto uids = numbers_in_status(status, "Uid");
  const auto gids = numbers_in_status(status, "Gid");
  const bool is_process = numbers_in_status(status, "Tgid") == std::vector<uint32_t>{uint32_t(pid)};
  const bool has_memory = contains(status, "\nVmSize:");
  // The kernel gives the files of a process that is not dumpable to root.
  struct stat file{};
  if (uids.empty() || gids.empty() || !is_process || !has_memory ||
      ::fstatat(task->get(), "status", &file, 0) != 0) {
    return std::nullopt;
  }
  const uid_t uid = uids.front();
  const bool has_one_uid = std::ranges::all_of(uids, [uid](uid_t each) { return each == uid; });
  return ProcessFacts{.pid = pid,
                      .start_ticks = stat->start_ticks,
                      .name = stat->name,
                      .uid = uid,
                      .gid = gids.front(),
                      .guarded = !has_one_uid || file.st_uid != uid};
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
