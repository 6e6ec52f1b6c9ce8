#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace hotline {

// What /proc/ID/stat says of a process or a thread.
struct TaskStat {
  std::string name;
  bool is_exiting = false;
  bool exited = false;
  uint32_t threads = 0;  // Of its process. A main thread that has exited counts to the end.
  pid_t parent = 0;
  bool has_executed = false;  // Since its fork.
  uint64_t start_ticks = 0;   // Since boot.
  uint64_t stack_start = 0;   // Of the first stack; 0 for a reader who may not trace the task.
  bool is_runnable = false;   // It has a CPU or waits for one.
  int cpu = 0;                // Where it last ran.
  uint64_t faults = 0;
  uint64_t resident_pages = 0;  // Of its process. Each CPU holds back a small part of the count.
  Duration user_time{};         // In steps of 10 ms, like the next two.
  Duration kernel_time{};
  Duration time_of_children{};  // The CPU time of the descendants that have been waited for.
};

std::optional<TaskStat> parse_task_stat(std::string_view stat);
std::optional<TaskStat> read_task_stat(pid_t id);
// Its times and counts are of the one thread, where those of /proc/ID/stat are the whole process's.
std::optional<TaskStat> read_thread_stat(pid_t pid, pid_t tid);

// The same for a process or a thread that is read very often, as opening the file costs more than
// reading it.
class TaskStatFile {
 public:
  explicit TaskStatFile(pid_t pid);
  TaskStatFile(pid_t pid, pid_t tid);

  pid_t tid() const { return tid_; }
  std::optional<TaskStat> read() const;

 private:
  pid_t tid_;
  UniqueFd file_;
};

// Becomes true before the kernel writes the thread's exit record.
bool is_exiting_or_gone(pid_t pid, pid_t tid);

// The children of all the process's threads.
std::vector<pid_t> children_of(pid_t pid);

}  // namespace hotline
