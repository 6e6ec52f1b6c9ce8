#pragma once

#include <cstddef>
#include <vector>

#include "base/address.h"
#include "base/clock.h"
#include "sampling/interpreter/interpreter_layout.h"

namespace hotline {

// The interpreter's frames of a sampled thread.
struct InterpreterStack {
  std::vector<InterpreterFrame> frames;  // Innermost first. Empty if none could be read.
  bool cut = false;                      // The outer ones are missing.
  std::vector<CopiedBlock> copies;       // Of the memory that new code objects had at the sample.

  // How long after the sample they were read. Zero if the thread cannot have moved in between.
  // Otherwise the rest of the fields help to check the frames against the sample.
  Duration delay{};
  std::vector<Address> addresses;  // Of each frame.
  // The native stack just after the frames were read, from the sample's stack pointer up.
  std::vector<std::byte> later_stack;
  // The frames are then read once more, which shows whether and how fast they change.
  Duration until_second_read{};
  size_t unchanged_frames = 0;  // Counted from the outermost.
  size_t coherent_frames = 0;   // Likewise: those that are sure to have been there all at once.
  bool stood_still = false;     // The two reads are equal.
};

}  // namespace hotline
