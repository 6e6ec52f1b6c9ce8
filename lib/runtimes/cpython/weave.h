#pragma once

#include <functional>
#include <span>

#include "runtimes/cpython/late_read/call_tree.h"
#include "runtimes/cpython/late_read/stand_ins.h"
#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// One sample's Python frames, and all that bears on where they belong.
struct WeaveInput {
  const UnwoundSample& sample;
  AddressRange interpreter_code;
  bool one_frame_a_loop = false;        // Up to CPython 3.10.
  std::span<const PythonFrame> frames;  // As they were read, outermost first.

  CallTree& tree;
  StandInQuota& stand_ins;
  std::span<const CallContext* const> contexts;  // Of those frames, if they were read late.
  // The instruction that the sample itself shows a loop at. It has no `call` if that is unknown.
  std::function<PythonSite(const NativeOutline::Loop&)> sampled_site;
};

// Puts each Python frame into `stack`, under the call of the evaluation loop that runs it.
// [python?] stands for those that are not established.
void weave_python_frames(const WeaveInput& input, CallStack& stack);

}  // namespace hotline
