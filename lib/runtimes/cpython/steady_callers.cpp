#include "runtimes/cpython/steady_callers.h"

#include <algorithm>
#include <span>

#include "base/byte_reader.h"

namespace hotline {
namespace {

// Reads are about 0.1 ms late unless the reader has to wait for a CPU.
constexpr Duration prompt_read = std::chrono::microseconds(250);
constexpr int reads_of_a_steady_caller = 4;

}  // namespace

bool SteadyCallers::vouch_for(const Event& sample) {
  const InterpreterStack& python = std::get<Sample>(sample.what).interpreter;
  const size_t frames = StringHash{}(text_of(std::as_bytes(std::span(python.frames))));
  const Timestamp read = sample.time + python.delay;

  Streak& streak = streaks_.get(sample.tid, [] { return Streak(); });
  if (streak.frames != frames) streak = {.frames = frames};
  // Samples that have queued up are read at what is one moment.
  if (read - streak.last_read > 2 * prompt_read) {
    streak.last_read = read;
    streak.reads = std::min(streak.reads + 1, reads_of_a_steady_caller);
  }
  return python.delay <= prompt_read || streak.reads == reads_of_a_steady_caller;
}

}  // namespace hotline
