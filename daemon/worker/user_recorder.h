#pragma once

#include <sys/types.h>

#include <memory>
#include <set>

#include "control/messages.h"
#include "daemon/worker/remote_access.h"
#include "recorder/recorder.h"

namespace hotline {

// A recorder whose profiles hold only processes that the worker's user may inspect. It has to
// check, because a child inherits its parent's counters and keeps them if it becomes protected.
class UserRecorder {
 public:
  static Result<UserRecorder> start(RemoteAccess& access, const RecorderOptions& options);

  Recorder& recorder() { return *recorder_; }
  void run_for(Duration timeout);
  void detach(pid_t pid);
  Profile take_profile();
  control::RecorderState state() const;

 private:
  UserRecorder(RemoteAccess& access, std::unique_ptr<Recorder> recorder)
      : access_(&access), recorder_(std::move(recorder)) {}

  void drop_closed_processes();

  RemoteAccess* access_;
  std::unique_ptr<Recorder> recorder_;
  std::set<pid_t> closed_;  // Those that may have samples in the open profile.
  Timestamp next_check_;
};

}  // namespace hotline
