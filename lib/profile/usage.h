#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"

namespace hotline {

// From `start` up to, but without, `end`.
struct WallSpan {
  WallClock::time_point start;
  WallClock::time_point end;

  Duration length() const { return end - start; }
  bool operator==(const WallSpan&) const = default;
};

// Resident memory over time. Each reading holds until the next; before the first there is none.
class MemoryHistory {
 public:
  struct Reading {
    WallClock::time_point time;
    uint64_t bytes = 0;

    bool operator==(const Reading&) const = default;
  };

  // One process keeps no more. Peaks survive when neighbouring readings are joined.
  static constexpr size_t most_readings = 256;

  static MemoryHistory sum_of(std::span<const MemoryHistory* const> parts);

  // A reading that is not later than the last takes its place.
  void add(WallClock::time_point time, uint64_t bytes);
  // Keeps only the peak and the last reading of each interval of this length.
  void coarsen(Duration interval);

  uint64_t peak_in(WallSpan span) const;
  std::span<const Reading> readings() const { return readings_; }

  bool operator==(const MemoryHistory&) const = default;

 private:
  std::vector<Reading> readings_;
};

// What one process had of the machine, beside the CPU time that its samples show.
struct ProcessUsage {
  MemoryHistory memory;        // Its last reading is zero, at the time when it was last seen.
  std::vector<int> cpus;       // Those that any of its threads was allowed to run on, in order.
  uint32_t allotted_cpus = 0;  // How many a scheduler gave its job on this host; 0 if none says.

  void allow_cpus(std::span<const int> sorted);
  void merge(const ProcessUsage& other);
  ProcessUsage within(WallSpan span) const;
  // From its first reading to its last.
  WallSpan lifetime() const;

  bool operator==(const ProcessUsage&) const = default;
};

}  // namespace hotline
