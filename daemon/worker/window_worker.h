#pragma once

#include "control/channel.h"
#include "daemon/worker/remote_access.h"
#include "recorder/recorder.h"

namespace hotline {

// Profiles the processes that the supervisor names, and sends a window's files when asked to.
// Returns after the last window. An error means that recording could not start, or that the
// connection broke.
Result<void> keep_windows(Channel& supervisor, RemoteAccess& access, RecorderOptions options);

}  // namespace hotline
