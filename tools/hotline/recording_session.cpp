#include "tools/hotline/recording_session.h"

#include <sys/resource.h>

#include <algorithm>

#include "access/direct_access.h"

namespace hotline {
namespace {

// Each thread takes a descriptor or more, and the usual soft limit of 1024 is only for select().
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Result<std::unique_ptr<Recorder>> start_recorder(const RecorderOptions& options) {
  static DirectAccess access;
  raise_descriptor_limit();
  return Recorder::start(access, options);
}

Result<std::unique_ptr<Recorder>> attach_recorder(const RecordOptions& options) {
  auto recorder = start_recorder(options.recorder);
  if (!recorder) return recorder;
  for (const pid_t pid : options.pids) {
    if (const auto attached = (*recorder)->attach(pid); !attached) return attached.error();
  }
  return recorder;
}

bool follows_any(const Recorder& recorder, const std::vector<pid_t>& pids) {
  return std::ranges::find_first_of(pids, recorder.processes()) != pids.end();
}

}  // namespace hotline
