#pragma once

#include <cstdint>
#include <functional>

#include "access/target_memory.h"
#include "sampling/event.h"

namespace hotline {

using LineOfFrame = std::function<uint32_t(const InterpreterFrame&)>;

// What a sampler needs to give a process's samples their interpreter frames.
struct InterpreterWatch {
  InterpreterLayout layout{};
  TargetMemory memory;
  // Called by the drain thread for each sample that has frames, to copy what they point at while it
  // exists.
  std::function<void(const Event&)> capture;
  // Also called by the drain thread. By default, each instruction counts as a line of its own.
  LineOfFrame line_of = [](const InterpreterFrame& frame) {
    return static_cast<uint32_t>(frame.instruction);
  };
  // Called after `capture` if the sample is the stack of a sleep that is being timed. It may fill
  // in InterpreterStack::tasks.
  std::function<void(Event&)> capture_sleep;
};

}  // namespace hotline
