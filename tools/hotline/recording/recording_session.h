#pragma once

#include <memory>

#include "recorder/recorder.h"
#include "tools/hotline/recording/record_options.h"

namespace hotline {

// A recorder with no targets yet. It runs in this process if the kernel allows, and otherwise in
// hotlined.
Result<std::unique_ptr<Recorder>> start_recorder(const RecorderOptions& options);

// A recorder that follows `options.pids`.
Result<std::unique_ptr<Recorder>> attach_recorder(const RecordOptions& options);

// Whether any of `pids` is still running, going by the events that the recorder has handled.
bool follows_any(const Recorder& recorder, const std::vector<pid_t>& pids);

}  // namespace hotline
