#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"

struct perf_event_attr;

namespace hotline {

// Something that the kernel can count.
struct CountedEvent {
  std::string_view name;  // As perf spells it.
  uint32_t type = 0;      // With `config`, as in perf_event_attr.
  uint64_t config = 0;

  bool needs_pmu() const;
  bool counts_time() const;
  bool counts_cycles() const;
  // Whether it comes at an even pace, whatever the thread does.
  bool tracks_time() const;
};

// All that `-e` takes.
std::span<const CountedEvent> counted_events();
const CountedEvent* find_counted_event(std::string_view name);

// The most of a stack that fits in a perf record, whose size has 16 bits.
inline constexpr uint32_t max_stack_copy = 65528;

// Describes a perf event to open. It is plain data in which every value is valid, and it can ask
// only for the events above on one thread. So a server that opens it for a less privileged process
// has only one thing to check: that the process may see `tid`.
struct CounterRequest {
  enum Flag : uint32_t {
    kernel = 1 << 0,       // Sample in the kernel too, with its call chain.
    inherit = 1 << 1,      // Pass on to new threads and processes.
    from_exec = 1 << 2,    // Enable itself at the next exec().
    side_band = 1 << 3,    // Record mappings, names, forks and exits.
    switches = 1 << 4,     // Record each time that the thread leaves or gets a CPU.
    every_event = 1 << 5,  // Sample each event, not so many a second.
    signals = 1 << 6,      // Signal its ring at each sample, and not only when that is half full.
  };

  pid_t tid = 0;
  int32_t cpu = -1;  // -1: wherever the thread runs.
  uint32_t flags = 0;
  uint32_t frequency = 0;  // 0: it takes no samples, and the fields below are unused.
  uint32_t stack_bytes = 0;
  uint32_t pmu = 0;  // On a hybrid CPU, the type of one kind of core's PMU.
  uint32_t type = 0;
  uint32_t config = 0;
  // For cycles: how fast they pass, which turns `frequency` into a fixed period.
  uint32_t clock_khz = 0;
  // For page faults: if set, one in so many is sampled, with its address and no kernel frames.
  // Without `stack_bytes` it has no registers either, but for the program counter.
  uint32_t fault_period = 0;
};

// Fills in what perf_event_open() takes. Fails for an event that is not one of counted_events().
Result<void> fill_attributes(const CounterRequest& request, perf_event_attr& attributes);

}  // namespace hotline
