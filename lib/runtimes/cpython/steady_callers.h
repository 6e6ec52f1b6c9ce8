#pragma once

#include <sys/types.h>

#include <cstddef>

#include "base/bounded_cache.h"
#include "sampling/event.h"

namespace hotline {

// Where a sample's own copy ends before the interpreter's frames, nothing in it tells its call from
// a later one like it. So a read that comes long after counts only if the thread makes long calls.
class SteadyCallers {
 public:
  // Takes each such sample. True if its frames were read soon, or have been the same for a while.
  bool vouch_for(const Event& sample);

 private:
  struct Streak {
    size_t frames = 0;  // Their hash.
    Timestamp last_read;
    int reads = 0;
  };

  BoundedCache<pid_t, Streak> streaks_{4096};  // By thread.
};

}  // namespace hotline
