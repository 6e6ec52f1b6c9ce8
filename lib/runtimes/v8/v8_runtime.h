#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Names the JavaScript of node and V8's other hosts as its authors wrote it.
std::unique_ptr<Runtime> make_v8_runtime();

}  // namespace hotline
