#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sampling/interpreter_watch.h"

namespace hotline {

// Tells whether a thread stays on one path of calls, as it does during a long native call or a loop
// in one function. A sample shows its own innermost line, and a read supplies only the callers. So
// while no caller changes its line, a read that comes late is as good as a prompt one.
class SteadyPath {
 public:
  // Takes the frames of each read, innermost first.
  void add_read(std::span<const InterpreterFrame> frames, Timestamp sampled,
                const LineOfFrame& line_of);
  // For a sample that has had no read of its own.
  void add_shared_read() { ++samples_on_path_; }
  // Starts counting again, as after a change of path.
  void restart();

  // Whether samples that have queued up anyway can share one read.
  bool can_share_reads() const { return samples_on_path_ >= samples_per_skipped_read; }
  // How many samples in a row may go without a read of their own. When the path changes, that many
  // can lose their callers, so it is a small share of those that the path has had.
  uint64_t patience() const {
    return samples_on_path_ > probation_
               ? (samples_on_path_ - probation_) / samples_per_skipped_read
               : 0;
  }
  // The same in time: how long a sample may wait for its read.
  Duration time_to_spare(Timestamp now) const {
    return patience() > 0 ? (now - probation_ended_) / int64_t{samples_per_skipped_read}
                          : Duration();
  }

 private:
  static constexpr uint64_t samples_per_skipped_read = 64;
  static constexpr uint64_t shortest_probation = 128;
  static constexpr uint64_t longest_probation = 8192;

  bool is_on_path(std::span<const InterpreterFrame> frames, const LineOfFrame& line_of) const;

  std::vector<InterpreterFrame> path_;  // The read that found the last change.
  uint64_t samples_on_path_ = 0;
  uint64_t probation_ = 0;  // So many samples earn no patience. None, until the first surprise.
  Timestamp probation_ended_;
};

}  // namespace hotline
