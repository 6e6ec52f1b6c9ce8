#pragma once

#include <deque>
#include <span>
#include <vector>

#include "recorder/memory/sweeps.h"

namespace hotline {

// Finds whose each run of small pages is; see FaultRuns. A run without a sample goes to a line that
// has lately made a like one with the same machine code. Failing that, it is [unplaced] if it has
// replaced another run, and is otherwise left out.
class RunFinder {
 public:
  // `samples` are those of one update, in time order. A long run is divided among its samples.
  std::vector<Sweep> find(std::span<const TouchSample> samples);

  // What tells the runs of different lines apart.
  struct Traits {
    Timestamp time;
    Address pc;
    uint64_t bytes = 0;
    bool is_temporary = false;  // Its pages have faulted again since.
  };

 private:
  struct Example {
    Traits traits;
    Holder holder;
    Timestamp last_like_run = traits.time;
  };

  const Holder* holder_of_like_run(const Traits& run);

  std::deque<Example> examples_;  // The runs that have had a sample, in time order.
};

}  // namespace hotline
