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
  // Brings the next save forward if memory has grown much. A job that reaches its limit may be
  // killed together with its profiler.
  void note_memory(uint64_t peak_bytes) { peak_bytes_ = peak_bytes; }
  void finish();

 private:
  RecordingOutputs& outputs_;
  Duration interval_;
  Timestamp start_ = Clock::now();
  Timestamp due_;
  Timestamp saved_ = start_;
  uint64_t peak_bytes_ = 0;
  uint64_t saved_peak_bytes_ = 0;
  std::future<std::optional<Error>> saving_;
  bool has_warned_ = false;
};

}  // namespace hotline
