#include "daemon/config/recording.h"

#include "daemon/privilege/checked_access.h"
#include "sampling/counters/event_choice.h"
#include "sampling/sampler_names.h"

namespace hotline {

Result<void> check_recording(const control::Recording& recording) {
  if (const auto events = events_named(recording.event); !events) return events.error();
  if (const auto kind = sampler_called(recording.sampler); !kind) return kind.error();
  if (recording.frequency > highest_frequency) {
    return failure("hotlined samples at up to {} Hz", highest_frequency);
  }
  if ((recording.flags.bits & ~control::Recording::AllFlags) != 0) {
    return failure("this hotlined is too old for one of the options").with_fix("Upgrade it.");
  }
  return {};
}

}  // namespace hotline
