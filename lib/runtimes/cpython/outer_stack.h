#pragma once

#include "process/process.h"
#include "runtimes/cpython/python_sites.h"
#include "sampling/event.h"
#include "unwind/unwinder.h"

namespace hotline {

// What lies beyond a native walk that broke off, going by the stack as it was read after the
// sample. That is too late to show as the sample's frames, but good for checking Python's.
struct OuterStack {
  // The walk's frames are still in progress, under the innermost Python frame.
  bool leads_to_python = false;
  // It is all the interpreter's own, so the Python frames are a whole account of it.
  bool is_only_interpreter = false;
};

struct BrokenWalk {
  const Process& process;
  const Sample& sample;
  AddressRange interpreter_code;
  Address end;  // The stack pointer of its outermost frame.
  const PythonSite& innermost;
};

OuterStack examine_outer_stack(Unwinder& unwinder, const BrokenWalk& broken);

}  // namespace hotline
