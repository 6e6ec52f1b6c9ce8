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
  void add_read(std::span<const InterpreterFrame> frames, const LineOfFrame& line_of);
  // Starts counting reads again, as after a change of path.
  void restart();

  // Whether samples that have queued up anyway can share one read.
  bool can_share_reads() const { return reads_on_path_ >= reads_to_share; }
  // Whether samples can be left to queue up. A change is then noticed late, which costs a batch of
  // samples their callers, so this takes many more reads than a batch has samples.
  bool is_steady() const { return reads_on_path_ >= reads_needed_; }

 private:
  static constexpr uint32_t reads_to_share = 64;
  static constexpr uint32_t fewest_reads_needed = 512;
  static constexpr uint32_t most_reads_needed = 8192;

  bool is_on_path(std::span<const InterpreterFrame> frames, const LineOfFrame& line_of) const;

  std::vector<InterpreterFrame> path_;  // The read that found the last change.
  uint32_t reads_on_path_ = 0;
  uint32_t reads_needed_ = fewest_reads_needed;
};

}  // namespace hotline
