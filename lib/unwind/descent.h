#pragma once

#include "unwind/unwinder.h"

namespace hotline {

// A copy of part of a thread's stack.
struct StackView {
  Address start;
  Bytes bytes;
};

// Finds the calls in progress in a stack that was copied without its registers.
//
// Such a stack also holds the return addresses of calls that have ended, so the search starts at
// the outermost frame of an earlier sample and works inwards. It takes a return address only if it
// lies in the function that the frame above has called, at the depth where that function keeps it.
// It stops at a call whose target it cannot tell, so the innermost frames are usually missing.
//
// Returns registers from which Unwinder::walk() gives those frames. They are empty if there are
// none, and always on a processor whose calls leave their return address in a register.
Registers find_innermost_call(Unwinder& unwinder, const Process& process, StackView stack,
                              const Registers& earlier_registers, Bytes earlier_stack);

}  // namespace hotline
