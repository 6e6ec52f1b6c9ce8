#pragma once

#include "access/bpf_request.h"
#include "base/result.h"

namespace hotline {

// Loads the program that is embedded in this binary.
Result<BpfFiles> load_bpf_sampler(const BpfRequest& request);

}  // namespace hotline
