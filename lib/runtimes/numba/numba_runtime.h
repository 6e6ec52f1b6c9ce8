#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Names Numba's JIT code as its authors wrote it, and hides what lies between it and Python.
std::unique_ptr<Runtime> make_numba_runtime();

}  // namespace hotline
