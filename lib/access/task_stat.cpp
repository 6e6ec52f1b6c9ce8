#include "access/task_stat.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "access/process_status.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// The kernel's PF_EXITING and PF_FORKNOEXEC.
constexpr uint32_t flag_exiting = 0x4;
constexpr uint32_t flag_only_forked = 0x40;
// Over 20 years, and far from what would overflow a Duration.
constexpr uint64_t most_ticks = uint64_t{1} << 36;

// For a kernel built without the `children` files.
std::vector<pid_t> children_by_search(pid_t parent) {
  std::vector<pid_t> pids = ids_in(AT_FDCWD, "/proc");
  std::erase_if(pids, [parent](pid_t pid) {
    const auto stat = read_task_stat(pid);
    return !stat || stat->parent != parent;
  });
  return pids;
}

}  // namespace

std::optional<TaskStat> parse_task_stat(std::string_view stat) {
  // The name may hold anything, parentheses and spaces too.
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(") ");
  if (close == std::string_view::npos || open > close) return std::nullopt;

  enum Field {
    State = 0,
    Parent = 1,
    Flags = 6,
    MinorFaults = 7,
    UserTicks = 11,
    KernelTicks = 12,
    ChildrenUserTicks = 13,
    ChildrenKernelTicks = 14,
    Threads = 17,
    StartTime = 19,
    ResidentPages = 21,
    StartStack = 25,
    Cpu = 36
  };
  static const Duration tick = Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  const std::vector<std::string_view> fields = split(stat.substr(close + 2), ' ');
  if (fields.size() <= StartStack) return std::nullopt;
  const uint32_t flags = parse_integer<uint32_t>(fields[Flags]).value_or(0);
  const auto time_in = [&](Field field) {
    const uint64_t ticks = parse_integer<uint64_t>(fields[field]).value_or(0);
    return tick * static_cast<int64_t>(std::min(ticks, most_ticks));
  };
  return TaskStat{
      .name = std::string(stat.substr(open + 1, close - open - 1)),
      .is_exiting = (flags & flag_exiting) != 0,
      .exited = fields[State] == "Z" || fields[State] == "X",
      .threads = parse_integer<uint32_t>(fields[Threads]).value_or(0),
      .parent = parse_integer<pid_t>(fields[Parent]).value_or(0),
      .has_executed = (flags & flag_only_forked) == 0,
      .start_ticks = parse_integer<uint64_t>(fields[StartTime]).value_or(0),
      .stack_start = parse_integer<uint64_t>(fields[StartStack]).value_or(0),
      .is_runnable = fields[State] == "R",
      .cpu = fields.size() > Cpu ? parse_integer<int>(fields[Cpu]).value_or(0) : 0,
      .faults = parse_integer<uint64_t>(fields[MinorFaults]).value_or(0),
      .resident_pages = parse_integer<uint64_t>(fields[ResidentPages]).value_or(0),
      .user_time = time_in(UserTicks),
      .kernel_time = time_in(KernelTicks),
      .time_of_children = time_in(ChildrenUserTicks) + time_in(ChildrenKernelTicks),
  };
}

std::optional<TaskStat> read_task_stat(pid_t id) {
  return parse_task_stat(read_file(fmt::format("/proc/{}/stat", id)).value_or(""));
}

std::optional<TaskStat> read_thread_stat(pid_t pid, pid_t tid) {
  return parse_task_stat(read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

TaskStatFile::TaskStatFile(pid_t pid)
    : tid_(pid), file_(open_at(AT_FDCWD, fmt::format("/proc/{}/stat", pid)).value_or(UniqueFd())) {}

TaskStatFile::TaskStatFile(pid_t pid, pid_t tid)
    : tid_(tid),
      file_(
          open_at(AT_FDCWD, fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or(UniqueFd())) {}

std::optional<TaskStat> TaskStatFile::read() const {
  std::array<std::byte, 1024> buffer;
  const size_t size = read_at(file_.get(), FileOffset(0), buffer).value_or(0);
  return parse_task_stat(text_of(Bytes(buffer).first(size)));
}

bool is_exiting_or_gone(pid_t pid, pid_t tid) {
  const auto text = read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid));
  if (!text) return text.error().system_code == ENOENT || text.error().system_code == ESRCH;
  return parse_task_stat(*text).value_or(TaskStat{}).is_exiting;
}

std::vector<pid_t> children_of(pid_t pid) {
  if (::access("/proc/thread-self/children", R_OK) != 0) return children_by_search(pid);
  std::vector<pid_t> children;
  for (const pid_t tid : threads_of(pid)) {
    const std::string list =
        read_file(fmt::format("/proc/{}/task/{}/children", pid, tid)).value_or("");
    for (const std::string_view word : split(list, ' ')) {
      if (const auto child = parse_integer<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

}  // namespace hotline
