#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "base/hash_map.h"
#include "runtimes/cpython/late_read/call_votes.h"
#include "runtimes/cpython/python_sites.h"
#include "sampling/event.h"

namespace hotline {

// A frame is stable once more reads than this in a row have found it at one line. A new frame
// starts at this count, so its second read at the same line is enough.
inline constexpr uint64_t reads_to_be_stable = 16;
// What CallContext::volatility gains when a frame changes line between the two reads of a sample.
inline constexpr uint64_t volatility_of_a_move = 16;

// A node of the calling context tree: a function, as called through one chain of callers within one
// call of the evaluation loop. Each thread's reads are numbered from 1.
struct CallContext {
  const CallContext* caller = nullptr;  // Null for the frame that the loop began with.
  SharedCall called_from;               // The caller at its line. Null if its name is unknown.
  uint32_t depth = 0;                   // The number of its callers.
  Address anchor;                       // Identifies its loop; see InterpreterFrame.
  size_t entered_from = 0;  // The line_hash() of the frame outside that loop, if there is one.
  Address frame;  // Where its frame lies. Zero once it has been seen at several addresses.

  uint64_t reads = 0;  // How many found it.
  uint64_t first_read = 0;
  uint64_t last_read = 0;

  // Each line that it has been at, with the first read that found it there.
  std::vector<std::pair<uint32_t, uint64_t>> lines;
  uint32_t line = 0;  // At the last read.
  Timestamp at_line_since;

  // Two measures of how long it stays at a line. Each grows while it is seen to stay, and is halved
  // when it is seen to move, so both follow the program's phases.
  uint64_t reads_at_line = reads_to_be_stable;  // Counts from one sample's read to the next.
  Duration time_seen_at_line{};                 // Adds up the time between a sample's two reads.
  // High for a frame that changes line within microseconds. It rises when a sample's two reads
  // differ at this frame, and falls by one with every read.
  uint64_t volatility = 0;
};

// The calling context tree of all the reads of one process so far.
class CallTree {
 public:
  // A function that has just raised an exception lingers in memory as if its caller, by now at
  // another line, had called it. So this removes from a late read the first call, and all below,
  // that neither the second read nor an earlier one has found. Returns whether it removed any.
  bool remove_unconfirmed_calls(const InterpreterStack& read, std::vector<PythonFrame>& frames);

  // Enters the frames that were read for a sample, and returns their contexts in the same order.
  // All contexts hold until the next call.
  std::vector<const CallContext*> add(const Event& sample, std::span<const PythonFrame> frames);

  std::span<const CallContext* const> contexts_of(pid_t tid, CodeId function,
                                                  size_t entered_from) const;
  uint64_t last_read(pid_t tid) const;
  CallVotes& votes() { return votes_; }

 private:
  struct LastRead {
    uint64_t number = 0;
    Timestamp time;
  };

  CallContext& context_of(pid_t tid, const CallContext* caller, const PythonFrame* calling,
                          const PythonFrame& frame);

  std::deque<CallContext> contexts_;
  // By thread, function, caller and its line; without a caller, by its loop.
  HashMap<std::tuple<pid_t, CodeId, const CallContext*, uint64_t>, CallContext*> callees_;
  HashMap<std::tuple<pid_t, CodeId, size_t>, std::vector<const CallContext*>> by_function_;
  HashMap<pid_t, LastRead> last_reads_;
  CallVotes votes_;
  // How many reads have found a call, up to two, by a hash of the line and the callee.
  BoundedCache<size_t, uint8_t> calls_{size_t{1} << 15};
};

}  // namespace hotline
