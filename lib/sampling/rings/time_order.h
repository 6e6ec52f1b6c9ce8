#pragma once

#include <vector>

#include "base/clock.h"
#include "sampling/rings/record.h"

namespace hotline {

// Merges the records of several rings. They are read in rounds, each of which visits every ring.
class TimeOrder {
 public:
  void add(Record record) { pending_.push_back(std::move(record)); }

  // Ends the round that began at `start`, and returns what no later round can precede. Whatever
  // caused a record from before `start` was in its ring by then, so causes come before effects.
  std::vector<Record> end_round(Timestamp start);

 private:
  std::vector<Record> pending_;
  Timestamp newest_seen_;
};

}  // namespace hotline
