#include "daemon/worker/user_recorder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "profile/operations/split.h"
#include "sampling/sampler_names.h"

namespace hotline {

Result<UserRecorder> UserRecorder::start(RemoteAccess& access, const RecorderOptions& options) {
  auto recorder = Recorder::start(access, options);
  if (!recorder) return recorder.error();
  return UserRecorder(access, std::move(*recorder));
}

void UserRecorder::run_for(Duration timeout) {
  recorder_->run_for(timeout);
  if (Clock::now() >= next_check_) drop_closed_processes();
}

void UserRecorder::detach(pid_t pid) {
  drop_closed_processes();
  recorder_->detach(pid);
}

void UserRecorder::drop_closed_processes() {
  next_check_ = Clock::now() + std::chrono::seconds(1);
  for (const pid_t pid : recorder_->processes()) {
    // The owner of a process's /proc files changes when it changes user, stops being dumpable or
    // exits. Only the supervisor can tell which of these has happened.
    struct stat status{};
    if (::stat(fmt::format("/proc/{}/status", pid).c_str(), &status) != 0 ||
        status.st_uid != ::getuid()) {
      static_cast<void>(access_->open_process(pid));
    }
  }
  for (const pid_t pid : access_->take_denied()) {
    recorder_->detach(pid);
    closed_.insert(pid);
  }
}

Profile UserRecorder::take_profile() {
  drop_closed_processes();
  const std::set<pid_t> closed = std::exchange(closed_, {});
  if (closed.empty()) return recorder_->take_profile();
  return std::move(split_profile(recorder_->take_profile(), [&](const Labels& labels) {
    return closed.contains(static_cast<pid_t>(labels.pid)) ? "" : "open";
  })["open"]);
}

control::RecorderState UserRecorder::state() const {
  const SamplerSetup setup = recorder_->setup();
  const RecorderProgress progress = recorder_->progress();
  return {.setup = {setup.event, setup.unit, setup.frequency, std::string(name_of(setup.kind)),
                    setup.sees_kernel},
          .processes = recorder_->processes(),
          .samples = progress.samples,
          .lost = progress.lost,
          .advice = recorder_->advice()};
}

}  // namespace hotline
