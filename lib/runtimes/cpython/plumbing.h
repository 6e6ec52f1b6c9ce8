#pragma once

#include "runtimes/call.h"
#include "runtimes/internal_copies.h"

namespace hotline {

// Finds the native frames that only serve to run Python, though they are not the interpreter's.
class PythonPlumbing {
 public:
  // A greenlet's stack begins in the middle of another's. This removes the frames beyond its entry.
  void root_at_greenlet(CallStack& stack);
  // Hides the frames between a thread's start and the interpreter, unless one of them is the
  // program's own.
  void hide_startup(CallStack& stack, AddressRange interpreter_code);
  // From 3.13 on, the evaluation loop can run hot bytecode by calling machine code that it has
  // made.
  static void hide_compiled_bytecode(CallStack& stack);

 private:
  InternalCopies internal_;
};

}  // namespace hotline
