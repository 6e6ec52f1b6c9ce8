#pragma once

#include <memory>

#include "control/client.h"
#include "recorder/recorder.h"

namespace hotline {

// A recorder that runs in a worker of hotlined, for a user whom the kernel refuses.
Result<std::unique_ptr<Recorder>> start_daemon_recorder(control::Client daemon,
                                                        const RecorderOptions& options);

}  // namespace hotline
