#pragma once

#include <cstddef>
#include <vector>

#include "base/clock.h"
#include "sampling/interpreter_layout.h"

namespace hotline {

// The interpreter's frames of a sampled thread.
struct InterpreterStack {
  std::vector<InterpreterFrame> frames;  // Innermost first. Empty if none could be read.
  bool cut = false;                      // The outer ones are missing.

  // How long after the sample they were read. Zero if the thread cannot have moved in between.
  Duration delay{};
  // With a delay: the native stack just after that read, from the sample's stack pointer up. What
  // is unchanged in it shows which calls were still in progress.
  std::vector<std::byte> later_stack;
};

}  // namespace hotline
