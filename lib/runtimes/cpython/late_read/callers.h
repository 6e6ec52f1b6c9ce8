#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtimes/cpython/late_read/call_tree.h"
#include "runtimes/cpython/native_outline.h"

namespace hotline {

// All that is known of the Python frames that one call of the evaluation loop ran at a sample.
struct LoopEvidence {
  const Event& event;
  const NativeOutline::Loop& loop;
  PythonSite sampled;  // The innermost, by the sample itself. It has no `call` if that is unknown.
  std::optional<size_t> entered_from;  // As in CallContext, if it is known.

  // What the read after the sample found in this loop, outermost first.
  std::span<const PythonFrame> read;
  std::span<const CallContext* const> contexts;

  bool outer_loops_match = false;  // The read found those where the sample shows them.
  // Both reads found these frames, and between them the stack that leads to the loop's callee was
  // as in the sample.
  bool is_in_same_call = false;
  CallSignature call;
  // No native code lies below, so every caller that is seen to run the function is a true one.
  bool is_interpreting = false;
};

// The frames of a loop, outermost first. A null stands for those that are not established.
//
// From 3.11 on a loop runs many frames, and a sample shows only the innermost. Its callers are:
//  1. the one chain that this read or recent ones have found for the function at this frame
//  address;
//  2. if several take turns, the one that reads have tied to the sampled native call;
//  3. else only the outer frames that stay at a line for much longer than the read was late.
std::vector<SharedCall> establish_frames(CallTree& tree, const LoopEvidence& evidence);

// Whether a frame that a late read found was at the same line when the sample was taken.
bool is_steady(const CallContext& context, const Event& sample);

}  // namespace hotline
