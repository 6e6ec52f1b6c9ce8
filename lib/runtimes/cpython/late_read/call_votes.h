#pragma once

#include <cstddef>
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
  struct Vote {
    const CallContext* context = nullptr;  // Null if the call had ended by the read.
    // A caller that changes line within microseconds can leave its line and be back between the
    // parts of one read.
    bool has_volatile_caller = false;
    // After a long delay, the call that is in progress may be a later one that looks the same.
    bool is_late = false;
  };

  // Counts a vote. Returns the context that made the call, or null if that is not known.
  const CallContext* decide(const CallSignature& call, const Vote& vote);

 private:
  struct Candidate {
    const CallContext* context = nullptr;
    size_t votes = 0;
    size_t firm_votes = 0;  // Those without a volatile caller.
  };
  struct Tally {
    size_t callee = 0;
    bool has_other_callees = false;
    std::vector<Candidate> candidates;
    size_t total = 0;
    size_t samples = 0;
  };

  BoundedCache<size_t, Tally> tallies_{4096};  // By place.
};

}  // namespace hotline
