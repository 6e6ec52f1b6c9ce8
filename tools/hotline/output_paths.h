#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace hotline {

// The files that a recording of `pid` will write: `patterns` with %p, %h, %j, %r and %% filled in,
// or the default three. Each has been checked, so that no recording is made in vain.
Result<std::vector<std::string>> output_paths(std::vector<std::string> patterns, pid_t pid);

}  // namespace hotline
