#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace hotline {

// The rank that mpirun or srun started us as. Empty if neither did.
std::string own_rank();

// The files that a recording of `pid` will write: `patterns` with %p, %h, %j, %r and %% filled in,
// or the default three, which carry our rank unless that is 0. Each has been checked, so that no
// recording is made in vain.
Result<std::vector<std::string>> output_paths(std::vector<std::string> patterns, pid_t pid);

}  // namespace hotline
