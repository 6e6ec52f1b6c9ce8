#pragma once

#include <optional>

#include "base/result.h"
#include "recorder/recorder.h"

namespace hotline {

// For when the target has ended: names the processes that it has left running, and says how to
// record them. It records on for a moment, as helpers often end just after their parent.
std::optional<Advice> advice_on_orphans(Recorder& recorder);

}  // namespace hotline
