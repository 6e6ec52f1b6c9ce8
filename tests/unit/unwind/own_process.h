#pragma once

#include <vector>

#include "base/registers.h"
#include "process/process.h"

namespace hotline {

// The test program itself, as the unwinder would see it from outside.
Process own_process();

struct Snapshot {
  Registers registers;
  std::vector<std::byte> stack;
  std::vector<Address> callers;  // Return addresses, innermost first, from watching the calls.
};

using Callback = void (*)();
using Stepped = void (*)(Callback);

// Runs `function(callback)` one instruction at a time, and takes a snapshot before each.
std::vector<Snapshot> single_step(Stepped function, Callback callback);

}  // namespace hotline
