#pragma once

#include "control/channel.h"
#include "daemon/worker/remote_access.h"
#include "recorder/recorder.h"

namespace hotline {

// Follows the processes that the supervisor names, and hands in a window when it asks. Returns
// after the last. An error is from before the reply to Begin, or from the connection.
Result<void> keep_windows(Channel& supervisor, RemoteAccess& access, RecorderOptions options);

}  // namespace hotline
