#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

struct CounterReading {
  uint64_t count = 0;
  uint64_t lost_records = 0;  // Always 0 before Linux 6.0.

  CounterReading& operator+=(const CounterReading& other);
};

// The perf events that count one thread or cgroup between them, on its CPUs or kinds of core. What
// is done to them is done to all their inherited copies too.
class CounterSet {
 public:
  static constexpr int none = -1;

  // Takes what Access has opened. Its records go to the ring that was mapped from `ring`, and
  // `program` takes its samples.
  Result<void> add(Result<UniqueFd> counter, int ring = none, int program = none);

  // Whether a record with this id is from one of them.
  bool include(uint64_t counter_id) const;
  void enable() const;
  void disable() const;
  CounterReading read() const;

 private:
  struct Counter {
    UniqueFd fd;
    uint64_t id = 0;
  };

  std::vector<Counter> counters_;
};

}  // namespace hotline
