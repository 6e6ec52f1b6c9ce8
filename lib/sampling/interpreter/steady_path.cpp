#include "sampling/interpreter/steady_path.h"

#include <algorithm>

namespace hotline {

void SteadyPath::add_read(std::span<const InterpreterFrame> frames, Timestamp sampled,
                          const LineOfFrame& line_of) {
  if (samples_on_path_ <= probation_) probation_ended_ = sampled;
  if (is_on_path(frames, line_of)) {
    ++samples_on_path_;
    return;
  }
  path_.assign(frames.begin(), frames.end());
  restart();
}

void SteadyPath::restart() {
  // A thread that seemed steady may leave its path at intervals, and late reads would miss most of
  // those visits. So it must stay for longer each time before it counts as steady again.
  if (patience() > 0) {
    probation_ = std::clamp(4 * probation_, shortest_probation, longest_probation);
  }
  samples_on_path_ = 0;
}

bool SteadyPath::is_on_path(std::span<const InterpreterFrame> frames,
                            const LineOfFrame& line_of) const {
  const auto is_same_call = [&](const InterpreterFrame& now, const InterpreterFrame& before) {
    if (now.code != before.code || now.code_identity != before.code_identity) return false;
    const bool is_innermost = &now == frames.data();
    return is_innermost || now.instruction == before.instruction || line_of(now) == line_of(before);
  };
  return std::ranges::equal(frames, path_, is_same_call);
}

}  // namespace hotline
