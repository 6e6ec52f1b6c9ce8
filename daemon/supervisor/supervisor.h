#pragma once

#include "base/result.h"
#include "daemon/config/config_file.h"

namespace hotline {

// The privileged process, which has one thread. It selects processes, opens them for their users'
// workers, and stores what those send; it parses nothing that a target holds. Runs until SIGTERM or
// SIGINT. SIGHUP loads `source` again.
Result<void> run_supervisor(const ConfigSource& source);

}  // namespace hotline
