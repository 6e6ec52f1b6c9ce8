#pragma once

#include <vector>

#include "base/address.h"
#include "sampling/interpreter/interpreter_memory.h"

namespace hotline {

// A thread is recognised by its stack. Its id would not do: old interpreters do not record it, it
// differs inside a container, and it goes stale in a fork.
struct InterpreterThread {
  Address state;
  Address pthread;
  AddressRange stack;  // Empty for the thread that the process began with.
};

// The thread states of all of a process's interpreters, the newest first. `known` is an earlier
// result, which spares reading the stacks' bounds again.
std::vector<InterpreterThread> list_interpreter_threads(
    InterpreterMemory& memory, const InterpreterLayout& layout,
    const std::vector<InterpreterThread>& known);

// The stack that the C library allocated for a thread, from the bytes that its pthread_t points at.
AddressRange stack_of_pthread(Address pthread, Bytes descriptor);

}  // namespace hotline
