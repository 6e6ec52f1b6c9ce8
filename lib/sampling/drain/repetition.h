#pragma once

#include <cstddef>

#include "base/hash_map.h"
#include "sampling/event.h"

namespace hotline {

// Tells the events that only repeat what a thread did within the last second or two. They show no
// new code and no new phase, so nothing is lost if the recorder sees them late.
class Repetition {
 public:
  // Must see all events, in time order.
  bool repeats(const Event& event);

 private:
  // Hashes of where samples were taken, in this second and in the one before.
  HashSet<size_t> places_;
  HashSet<size_t> older_places_;
  Timestamp next_second_;
};

}  // namespace hotline
