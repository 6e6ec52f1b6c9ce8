#pragma once

#include <vector>

#include "base/address.h"

namespace hotline {

struct InterpreterFrame {
  Address code;
  Address instruction;
};

// The interpreter's frames of a sampled thread, innermost first.
struct InterpreterStack {
  std::vector<InterpreterFrame> frames;
};

}  // namespace hotline
