#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "recorder/memory/ledger_entry.h"
#include "recorder/memory/sweeps.h"

namespace hotline {

// Finds whose each run of small pages is; see FaultRuns. A run without a sample goes to a line that
// has lately made one of its size with the same machine code, or to the only one that ever has, or
// to one that has lately run that code. Failing that, it is [unplaced] if it has replaced another
// run, and is otherwise left out.
class RunFinder {
 public:
  // `samples` are those of one update, in time order. A long run is divided among its samples.
  std::vector<Sweep> find(std::span<const TouchSample> samples, LedgerEntries resident);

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

  void add_example(const Example& example);
  const Holder* holder_of_like_run(const Traits& run);
  const Holder* only_maker_of(const Traits& run) const;

  std::deque<Example> examples_;            // The runs that have had a sample, in time order.
  std::multimap<Address, Example> makers_;  // By code, one example of each line and size.
};

}  // namespace hotline
