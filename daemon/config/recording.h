#pragma once

#include <cstdint>

#include "base/result.h"
#include "control/messages.h"

namespace hotline {

// The daemon's counters sample the kernel too, whatever the kernel allows their user, so it bounds
// what they may cost the node.
inline constexpr uint32_t highest_frequency = 10'000;

// For the configuration and for a client's session alike.
Result<void> check_recording(const control::Recording& recording);

}  // namespace hotline
