#pragma once

#include <cstdint>
#include <vector>

#include "sampling/drain/record_sorter.h"
#include "sampling/sleep/sleep_reader.h"

namespace hotline {

// The recorder takes snapshots of waiting threads after each batch. During a long batch this
// repeats them for as long as they hold, so that the end of a wait is timed no worse.
class SnapshotRepeater {
 public:
  struct Sleeper {
    Event snapshot;
    uint64_t times_run = 0;  // Until it was taken.
  };

  // Replaces the earlier ones.
  void watch(std::vector<Sleeper> sleepers, Duration interval, Timestamp now);
  // Adds them to `sorter` again if that is due. False if one of the threads has run.
  bool repeat(Timestamp now, SleepReader& reader, RecordSorter& sorter);

 private:
  std::vector<Sleeper> sleepers_;
  Duration interval_{};
  Timestamp due_;
};

}  // namespace hotline
