#pragma once

#include <cstdint>

#include "base/result.h"
#include "control/messages.h"

namespace hotline {

// The daemon also samples the kernel, even for users who may not do so themselves. This limit keeps
// them from slowing the whole node.
inline constexpr uint32_t highest_frequency = 10'000;

// Checks the sampling settings of the configuration file, or of a client's session.
Result<void> check_recording(const control::Recording& recording);

}  // namespace hotline
