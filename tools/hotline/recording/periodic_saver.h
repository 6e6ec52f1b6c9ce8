#pragma once

#include <functional>
#include <future>
#include <optional>

#include "tools/hotline/recording/recording_outputs.h"

namespace hotline {

// Rewrites a recording's files while it goes on, so that a job that is killed leaves its profile.
// Files are written on another thread, since the recorder must not wait for a slow disk.
class PeriodicSaver {
 public:
  // With an `interval` of zero it never saves. Leave `outputs` alone until finish() has returned.
  PeriodicSaver(RecordingOutputs& outputs, Duration interval);

  // Calls `profile_so_far` and saves its result, if that is due.
  void poll(const std::function<Profile()>& profile_so_far);
  void finish();

 private:
  RecordingOutputs& outputs_;
  Duration interval_;
  Timestamp start_ = Clock::now();
  Timestamp due_;
  std::future<std::optional<Error>> saving_;
  bool has_warned_ = false;
};

}  // namespace hotline
