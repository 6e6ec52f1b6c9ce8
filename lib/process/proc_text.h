#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

// Parsers for the files of /proc/PID. The target chooses parts of each.
namespace hotline {

struct Mapping {
  AddressRange range;
  FileOffset offset;
  uint64_t device = 0;
  uint64_t inode = 0;
  std::string path;  // As the kernel gives it: also "", "[vdso]", "/a (deleted)".
};

// The executable mappings in the text of `maps`.
std::vector<Mapping> parse_code_mappings(std::string_view maps);

struct TaskStat {
  std::string name;
  bool exited = false;
  pid_t parent = 0;
  uint64_t start_ticks = 0;  // Since boot.
  uint64_t stack_start = 0;  // Of the first stack; 0 for a reader who may not trace the task.
};

std::optional<TaskStat> parse_task_stat(std::string_view stat);

// The NUL-terminated strings of `cmdline` or `environ`.
std::vector<std::string> parse_string_list(std::string_view text);

}  // namespace hotline
