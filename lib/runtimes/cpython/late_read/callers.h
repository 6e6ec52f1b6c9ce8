#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "runtimes/cpython/late_read/call_tree.h"
#include "runtimes/cpython/native_outline.h"

namespace hotline {

// A read that is later than this is not substituted for the sample. Reads are about 0.1 ms late, or
// a few of the scheduler's time slices on a crowded machine.
inline constexpr Duration longest_delay_to_substitute = std::chrono::milliseconds(10);
// The same for a thread whose callers stay put. That is read late on purpose; see SteadyPath.
inline constexpr Duration longest_delay_under_stable_callers = std::chrono::milliseconds(100);

// All that is known of the Python frames that one call of the evaluation loop ran at a sample.
struct LoopEvidence {
  const Event& event;
  const NativeOutline::Loop& loop;
  // The innermost frame, as the sample shows it. It has no `call` if that is unknown.
  PythonSite sampled;
  std::optional<size_t> entered_from;  // As in CallContext, if it is known.

  // What the read after the sample found in this loop, outermost first.
  std::span<const PythonFrame> read;
  std::span<const CallContext* const> contexts;

  // The loops outside this one are the same in the read and in the sample.
  bool outer_loops_match = false;
  // Both reads found these frames, and the native stack down to the loop's callee was unchanged.
  bool has_same_stack = false;
  // That, and the stack can only have come from this line. So the sampled call is still going on.
  bool is_in_same_call = false;
  CallSignature call;
  // The sample is in the interpreter itself, not in a native call. Then any chain that has been
  // seen to call the function makes a stack that really occurs.
  bool is_interpreting = false;
  bool stands_for_time = true;  // See UnwoundSample.
};

// The frames of a loop, outermost first. A null stands for those that are unknown.
//
// From 3.11 on a loop runs many frames, and a sample shows only the innermost. Its callers are:
//  1. the only chain that this read or recent ones have found for the function at this frame
//     address;
//  2. if there are several, the one that CallVotes has tied to the sampled native call;
//  3. or else only the outer frames that are stable.
std::vector<SharedCall> infer_frames(CallTree& tree, const LoopEvidence& evidence);

// Whether a frame stays at a line for so much longer than the read was late that it must have been
// there at the sample too.
bool is_stable(const CallContext& context, const Event& sample);

}  // namespace hotline
