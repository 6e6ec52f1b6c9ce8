// Decides which Python frames a sample had, when they could only be read afterwards.
//
// Without BPF, a sample holds registers and native stack bytes, and the thread's Python frames are
// read from its memory about 0.1 ms later, twice in a row. This folder calls that "the read". By
// then the thread may be in another function, so the read is only evidence. For each "loop", which
// is one native call of CPython's evaluation loop:
//
//  1. The sample itself gives the innermost function and line (sampled_instructions.h,
//     sampled_sites.h).
//  2. Its callers are inferred from this read and earlier ones (callers.h, call_tree.h).
//  3. What cannot be inferred becomes [python?], unless the read may be substituted for the sample
//     (substitution_quota.h).
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtimes/cpython/late_read/call_tree.h"
#include "runtimes/cpython/late_read/substitution_quota.h"
#include "runtimes/cpython/pairing.h"

namespace hotline {

// What the earlier samples of a process have shown.
struct ReadHistory {
  CallTree& tree;
  SubstitutionQuota& substitutions;
  std::span<const CallContext* const> contexts;  // Of this sample's frames, if they were read late.
};

// Where a sample's Python frames go among its native ones.
struct Placement {
  std::vector<PlacedCalls> placed;  // Outermost first.
  size_t native_kept = 0;           // The native frames after so many are left out.
};

// For frames that were read after the thread had run on.
Placement place_late_read(const Pairing& pairing, const ReadHistory& history);

// The frames of a loop for which the read has none, from the sample and earlier reads alone.
PlacedCalls place_unread_loop(const Pairing& pairing, const ReadHistory& history, size_t loop);

// For frames whose outermost has lost the link to its caller, as a generator does while it yields.
// Puts them under the callers that earlier reads have found.
PlacedCalls place_unlinked_run(const Pairing& pairing, const ReadHistory& history,
                               const FrameRun& run);

}  // namespace hotline
