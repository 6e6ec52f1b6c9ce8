#pragma once

#include "base/result.h"
#include "profile/profile.h"
#include "tools/hotline/recording/record_options.h"

namespace hotline {

// One sample for each thread of `options.pids` and their descendants, whether it runs or sleeps.
// Prints the recorder's advice.
Result<Profile> dump_threads(RecordOptions options);

}  // namespace hotline
