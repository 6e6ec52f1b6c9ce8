#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"

namespace hotline {

struct CallContext;

// What a sample shows of a call out of the evaluation loop, as two hashes.
struct CallSignature {
  size_t place = 0;   // The Python line, and the stack's bytes that stay the same during the call.
  size_t callee = 0;  // The native function that it leads to.
};

// Where several chains of callers share a function, this learns which of them makes which native
// call. A read that finds the sampled stack still in place votes for the chain that it found.
class CallVotes {
 public:
  // `found` is null if the read found the call ended. Returns the context that made the call, or
  // null if that is not known.
  // With `needs_lead`, this one read is not enough.
  const CallContext* vote(const CallSignature& call, const CallContext* found, bool needs_lead);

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
