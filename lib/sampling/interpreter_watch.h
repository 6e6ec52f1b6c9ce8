#pragma once

#include <functional>

#include "access/target_memory.h"
#include "sampling/interpreter_stack.h"

namespace hotline {

// What a sampler needs to give a process's samples their interpreter frames.
struct InterpreterWatch {
  InterpreterLayout layout{};
  TargetMemory memory;
  // Called by the drain thread for each stack, to copy what the frames point at while it exists.
  std::function<void(const InterpreterStack&)> capture;
};

}  // namespace hotline
