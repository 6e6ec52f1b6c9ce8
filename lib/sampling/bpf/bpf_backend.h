#pragma once

#include <memory>

#include "access/access.h"
#include "base/result.h"
#include "sampling/backend/backend.h"
#include "sampling/counters/machine.h"
#include "sampling/sampler.h"

namespace hotline {

// The privileged back end. A BPF program runs at each overflow, and writes the registers, the whole
// used stack and the interpreter's frames to a ring of its own. Fails if it cannot be loaded.
Result<std::unique_ptr<Backend>> make_bpf_backend(Access& access, const Machine& machine,
                                                  const SamplerOptions& options,
                                                  const SamplerSetup& setup);

}  // namespace hotline
