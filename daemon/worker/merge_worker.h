#pragma once

#include "base/result.h"
#include "control/channel.h"

namespace hotline {

// Merges the files of `folder` that the supervisor names, and sends it the result.
Result<void> serve_merge(Channel& supervisor, int folder);

}  // namespace hotline
