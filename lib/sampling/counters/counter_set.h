#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

struct CounterReading {
  uint64_t count = 0;
  uint64_t lost_records = 0;  // Always 0 before Linux 6.0.
  // A PMU has few counters. If other tools want them too, the kernel lets all take turns, and ours
  // runs for only a part of the time that it is enabled.
  Duration enabled{};
  Duration running{};

  double running_share() const {
    return running < enabled ? seconds_in(running) / seconds_in(enabled) : 1;
  }
  CounterReading& operator+=(const CounterReading& other);
};

// The perf events that together count one thread or cgroup: one for each CPU or kind of core.
// Enabling, disabling and reading them covers their inherited copies too.
class CounterSet {
 public:
  static constexpr int none = -1;
  enum class Subject { Thread, Cgroup };

  explicit CounterSet(Subject subject = Subject::Thread) : subject_(subject) {}

  // Adds a counter that Access has opened, or passes on its error. Its records go to the ring that
  // was mapped from `ring`, and the BPF `program` takes its samples.
  Result<void> add(Result<UniqueFd> counter, int ring = none, int program = none);

  // Whether a record with this id is from one of them.
  bool contains(uint64_t counter_id) const;
  // All of them, or only those that write to `ring`.
  void enable(std::optional<int> ring = {}) const;
  void disable(std::optional<int> ring = {}) const;
  CounterReading read() const;
  // Whether each sample sends SIGIO to the calling thread. Returns how many counters have changed.
  size_t signal_samples(bool wanted);

 private:
  struct Counter {
    UniqueFd fd;
    uint64_t id = 0;
    int ring = none;
    bool signals = false;
  };

  void control(unsigned long request, std::optional<int> ring) const;

  Subject subject_;
  std::vector<Counter> counters_;
};

}  // namespace hotline
