#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtimes/cpython/late_read/call_tree.h"
#include "runtimes/cpython/late_read/stand_ins.h"
#include "runtimes/cpython/pairing.h"

namespace hotline {

// What the earlier samples of a process have shown.
struct ReadHistory {
  CallTree& tree;
  StandInQuota& stand_ins;
  std::span<const CallContext* const> contexts;  // Of this sample's frames, if they were read late.
};

// Where a sample's Python frames go among its native ones.
struct Placement {
  std::vector<PlacedCalls> placed;  // Outermost first.
  size_t native_kept = 0;           // The native frames after so many are left out.
};

// For frames that were read after the thread had run on.
Placement place_late_read(const Pairing& pairing, const ReadHistory& history);

// The frames of a loop that the read did not reach, by the sample and the history alone.
PlacedCalls place_unread_loop(const Pairing& pairing, const ReadHistory& history, size_t loop);

// A run whose outermost frame had no link to its caller, under the callers that the history knows.
PlacedCalls place_unlinked_run(const Pairing& pairing, const ReadHistory& history,
                               const FrameRun& run);

}  // namespace hotline
