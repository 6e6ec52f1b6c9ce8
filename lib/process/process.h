#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/target_memory.h"
#include "process/address_space.h"
#include "process/host.h"
#include "process/target_files.h"

namespace hotline {

// One program in one process: an exec() ends it and begins another. What could not be read before
// the process ended is inherited from its parent, or empty.
struct Process {
  pid_t pid = 0;
  pid_t own_pid = 0;  // In its innermost PID namespace.
  uid_t uid = 0;
  WallClock::time_point started;  // Up to one clock tick early.
  Address stack_start;            // Just above its main thread's outermost frame.
  std::string name;
  std::string executable;
  std::string working_directory;
  std::vector<std::string> arguments;
  std::map<std::string, std::string, std::less<>> environment;  // As it was at exec().

  AddressSpace code;
  TargetMemory memory;
  std::shared_ptr<const TargetFiles> files;  // Never null.
  const Host* host = &Host::local();

  std::optional<std::string_view> variable(std::string_view key) const {
    const auto found = environment.find(key);
    if (found == environment.end()) return std::nullopt;
    return found->second;
  }
};

}  // namespace hotline
