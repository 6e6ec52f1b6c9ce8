#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace hotline {

// The rank that mpirun or srun started us as. Empty if neither did.
std::string own_rank();

// The files that a recording of `pid` will write: `patterns` with %p, %h, %j, %r and %% filled in,
// or else the three default files, whose names include our rank unless it is 0. Each is checked for
// being writable, so that a bad path fails before the recording and not after.
Result<std::vector<std::string>> output_paths(std::vector<std::string> patterns, pid_t pid);

}  // namespace hotline
