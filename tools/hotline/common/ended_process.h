#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "control/messages.h"

namespace hotline {

// Looks in the daemon's `output_dir` for the windows of the latest process that had this PID. One
// that had no folder of its own is found for an hour after its last sample.
std::optional<control::Location> locate_ended_process(const std::string& output_dir, pid_t pid);

}  // namespace hotline
