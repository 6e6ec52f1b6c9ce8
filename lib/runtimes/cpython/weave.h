#pragma once

#include <span>

#include "runtimes/call.h"
#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/outer_stack.h"
#include "runtimes/cpython/python_sites.h"
#include "sampling/event.h"

namespace hotline {

// One sample's Python frames, and all that bears on where they belong.
struct WeaveInput {
  const Sample& sample;
  const NativeOutline& native;
  std::span<const PythonFrame> frames;  // Outermost first.
  bool one_frame_a_loop = false;        // Up to CPython 3.10.
  OuterStack outer;
};

// Puts each Python frame into `stack`, which `input.native` outlines, under the call of the
// evaluation loop that runs it. [python?] stands for those that are not established.
void weave_python_frames(const WeaveInput& input, CallStack& stack);

}  // namespace hotline
