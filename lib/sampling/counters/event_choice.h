#pragma once

#include "access/access.h"
#include "base/result.h"
#include "sampling/counters/machine.h"
#include "sampling/sampler.h"

namespace hotline {

// Lists the known ones.
Error unknown_event(std::string_view name);

// Settles event, rate and sight of the kernel, by trying counters on the calling thread.
Result<SamplerSetup> choose_event(Access& access, const Machine& machine,
                                  const SamplerOptions& options);

}  // namespace hotline
