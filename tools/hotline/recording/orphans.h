#pragma once

#include <optional>

#include "base/result.h"
#include "recorder/recorder.h"

namespace hotline {

// Call when the target has ended. Names the processes that it left running, and says how to record
// them. It first keeps recording briefly, as helper processes often end just after their parent.
std::optional<Advice> advice_on_orphans(Recorder& recorder);

}  // namespace hotline
