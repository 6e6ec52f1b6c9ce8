#pragma once

#include <vector>

#include "base/clock.h"
#include "sampling/rings/record.h"

namespace hotline {

// Merges the records of several rings into time order. The rings are read in rounds, each of which
// visits every ring once.
class RecordSorter {
 public:
  void add(Record&& record) { pending_.push_back(std::move(record)); }

  // Ends the round that began at `start`. Returns the records from before `start`, sorted. Newer
  // ones wait for the next round, because a ring that this round has already visited may get an
  // older record.
  std::vector<Record> end_round(Timestamp start);

 private:
  std::vector<Record> pending_;
  Timestamp newest_seen_;
};

}  // namespace hotline
