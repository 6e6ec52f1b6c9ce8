#pragma once

#include "control/channel.h"
#include "daemon/worker/remote_access.h"
#include "recorder/recorder.h"

namespace hotline {

// Records on behalf of a `hotline record` or `hotline top` that the kernel has refused, until that
// client disconnects. The client receives only finished profiles. An error is returned only if the
// recording could not start, and then the client has had no reply yet.
Result<void> serve_session(Channel& client, RemoteAccess& access, const RecorderOptions& options);

}  // namespace hotline
