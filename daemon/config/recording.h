#pragma once

#include "base/result.h"
#include "control/messages.h"

namespace hotline {

// Checks the sampling settings of the configuration file, or of a client's session.
Result<void> check_recording(const control::Recording& recording);

}  // namespace hotline
