#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"

namespace hotline {

struct CallContext;

// What a sample shows of a call out of the evaluation loop, as two hashes.
struct CallSignature {
  size_t place = 0;   // The Python line, and the stack bytes that cannot change during the call.
  size_t callee = 0;  // The native function that it leads to.
};

// Learns which chain of callers makes a native call, where the calling function has several. If the
// native stack is still as sampled when the frames are read, the call is probably still in
// progress, and that is one vote for the chain that was read.
class CallVotes {
 public:
  // Counts a vote for `found`, which is null if the call had ended by the read. Returns the context
  // that made the call, or null if that is not known. With `needs_majority`, only a nearly
  // unanimous vote decides, and never this read alone.
  const CallContext* vote(const CallSignature& call, const CallContext* found, bool needs_majority);

 private:
  struct Tally {
    size_t callee = 0;
    bool has_other_callees = false;
    std::vector<std::pair<const CallContext*, size_t>> votes;
    size_t total = 0;
    size_t samples = 0;
  };

  BoundedCache<size_t, Tally> tallies_{4096};  // By place.
};

}  // namespace hotline
