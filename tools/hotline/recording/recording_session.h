#pragma once

#include <memory>

#include "recorder/recorder.h"
#include "tools/hotline/recording/record_options.h"

namespace hotline {

// A recorder that follows nothing yet, with this process's own privileges. If the kernel refuses
// those, one in hotlined.
Result<std::unique_ptr<Recorder>> start_recorder(const RecorderOptions& options);

// A recorder that follows `options.pids`.
Result<std::unique_ptr<Recorder>> attach_recorder(const RecordOptions& options);

// Whether one of `pids` still runs, as far as the recorder has come.
bool follows_any(const Recorder& recorder, const std::vector<pid_t>& pids);

}  // namespace hotline
