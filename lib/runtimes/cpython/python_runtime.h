#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Shows CPython's functions and lines in place of the interpreter's own native frames.
std::unique_ptr<Runtime> make_python_runtime();

}  // namespace hotline
