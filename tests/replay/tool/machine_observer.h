#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "access/direct_access.h"
#include "access/target_memory.h"
#include "tests/replay/capture.h"

namespace hotline {

// The workloads lie here, and all that they write. `tools/dev capture` mounts an empty one.
inline constexpr std::string_view own_files_folder = "/tmp/";

// Notes the state of a workload's processes and files. It keeps what a recorder could ask for,
// rather than what one did ask for, so that a capture outlasts changes to the recorder.
class MachineObserver {
 public:
  explicit MachineObserver(pid_t workload) { observed_[workload]; }

  // `batch` holds the events since the last call.
  Moment observe(std::span<const Event> batch);

 private:
  struct Observed {
    uint32_t execs = 0;
    TargetMemory memory;
    std::set<uint64_t> interpreter_pages;
    Extents pages;  // As last seen.
  };

  void add_descendants(pid_t pid);
  std::optional<CapturedProcess> observe_process(pid_t pid, std::span<const Event> batch);
  std::map<std::string, CapturedFile> changed_files();

  DirectAccess access_;
  std::map<pid_t, Observed> observed_;
  std::map<std::string, std::string> files_;  // As last seen.
  Timestamp events_until_;
};

}  // namespace hotline
