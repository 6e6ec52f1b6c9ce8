#pragma once

#include <memory>

#include "sampling/backend/backend.h"
#include "sampling/sampler.h"

namespace hotline {

// The back end that needs no privilege. The kernel copies the registers and the stack into the perf
// rings, and the drain thread reads the interpreter's frames from outside just afterwards.
std::unique_ptr<Backend> make_perf_backend(const SamplerSetup& setup);

}  // namespace hotline
