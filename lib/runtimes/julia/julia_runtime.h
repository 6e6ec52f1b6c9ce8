#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Names Julia's JIT code and images as their authors wrote them, and hides what lies between one
// Julia function and the next.
std::unique_ptr<Runtime> make_julia_runtime();

}  // namespace hotline
