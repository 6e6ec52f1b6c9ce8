#pragma once

#include <cstddef>

#include "base/address.h"
#include "base/bounded_cache.h"
#include "base/clock.h"

namespace hotline {

// Judges whether the outer part of one thread's deep stack, which was read a moment after the
// sample, is still what it was at the sample.
//
// If the walk goes on from the sample's copy through those bytes to the thread's entry point, they
// hold a true chain of callers of the function at the end of the copy. It is the wrong chain only
// if the thread has meanwhile returned and reached that function, at the same depth, by another
// way. Earlier reads show whether the thread does that, and when it last did.
class DeepStackHistory {
 public:
  // `place` is the stack pointer of the outermost frame in the copy, and `hash` stands for the
  // callers that were read above it. Call it in time order.
  bool confirms(Address place, size_t hash, Timestamp sampled, Duration delay);

 private:
  // The callers that were last read above one place in the stack.
  struct Chain {
    size_t hash = 0;
    Timestamp known_since;
    size_t reads = 0;
  };

  BoundedCache<Address, Chain> chains_{256};
  size_t reads_until_trusted_ = 0;
};

}  // namespace hotline
