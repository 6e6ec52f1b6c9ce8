#include "tools/hotline/recording/recording_session.h"

#include <algorithm>

#include "access/direct_access.h"
#include "sampling/counters/resource_limits.h"
#include "tools/hotline/recording/daemon_recorder.h"

namespace hotline {
namespace {

using StartedRecorder = Result<std::unique_ptr<Recorder>>;

DirectAccess own_access;

bool is_refusal(const Error& error) {
  return error.system_code == EACCES || error.system_code == EPERM || error.system_code == ENOSYS;
}

// Whether we may not read the target's memory, which holds its JIT code and Python frames. Yama can
// forbid that while it still allows sampling.
bool is_memory_refused(pid_t pid) {
  const auto files = own_access.open_process(pid);
  return files && !files->memory;
}

StartedRecorder start_through_daemon(const RecorderOptions& options) {
  auto daemon = control::Client::connect(control::socket_path());
  if (!daemon) return daemon.error();
  return start_daemon_recorder(std::move(*daemon), options);
}

StartedRecorder attach_all(StartedRecorder recorder, const std::vector<pid_t>& pids) {
  if (!recorder) return recorder;
  for (const pid_t pid : pids) {
    if (const auto attached = (*recorder)->attach(pid); !attached) return attached.error();
  }
  return recorder;
}

}  // namespace

StartedRecorder start_recorder(const RecorderOptions& options) {
  raise_descriptor_limit();
  auto own = Recorder::start(own_access, options);
  if (own || !is_refusal(own.error())) return own;
  auto remote = start_through_daemon(options);
  if (remote) return remote;
  return own.error().with_fix(fmt::format("{}\nhotlined could record in your place, but: {}.",
                                          own.error().fix, remote.error().cause));
}

StartedRecorder attach_recorder(const RecordOptions& options) {
  if (std::ranges::any_of(options.pids, is_memory_refused)) {
    if (auto remote = attach_all(start_through_daemon(options.recorder), options.pids)) {
      return remote;
    }
  }
  RecorderOptions own = options.recorder;
  own.sampler.expected_targets = options.pids;
  return attach_all(start_recorder(own), options.pids);
}

bool follows_any(const Recorder& recorder, const std::vector<pid_t>& pids) {
  return std::ranges::find_first_of(pids, recorder.processes()) != pids.end();
}

}  // namespace hotline
