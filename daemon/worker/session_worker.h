#pragma once

#include "control/channel.h"
#include "daemon/worker/remote_access.h"
#include "recorder/recorder.h"

namespace hotline {

// Is the recorder of one `hotline record` or `hotline top` that the kernel has refused, until that
// client closes the connection. The client gets finished profiles, and nothing else. An error is
// from before the reply to its Record.
Result<void> serve_session(Channel& client, RemoteAccess& access, const RecorderOptions& options);

}  // namespace hotline
