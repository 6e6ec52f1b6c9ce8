#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Shows each Cython function once, by its own name and at its .pyx line.
std::unique_ptr<Runtime> make_cython_runtime();

}  // namespace hotline
