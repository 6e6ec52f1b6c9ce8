#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Under `python -X perf`, each Python call passes through a piece of JIT code named after it. This
// hides those, as the interpreter's own frames say the same and have lines.
std::unique_ptr<Runtime> make_perf_trampoline_runtime();

}  // namespace hotline
