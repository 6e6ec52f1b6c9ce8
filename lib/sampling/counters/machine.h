#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "access/counter_request.h"

namespace hotline {

// The performance counters of one kind of core.
struct CorePmu {
  uint32_t type = 0;
  std::vector<int> cpus;
};

// What sampling needs to know of this computer.
struct Machine {
  std::vector<int> cpus;             // Those online.
  std::vector<CorePmu> hybrid_pmus;  // Empty unless there are several kinds of core.
  uint32_t max_frequency = 0;        // The kernel lowers it when interrupts take too long.
  uint32_t top_clock_khz = 0;        // 0 if the kernel does not say, as in virtual machines.
  bool is_clock_shifted = false;     // By a time namespace, which the kernel's records ignore.

  // Tests pass a `root` that holds a made-up sys and proc.
  static Machine read(const std::string& root = "");

  // The online CPUs on which any of these threads may run now.
  std::vector<int> cpus_allowed_for(std::span<const pid_t> threads) const;
  // The PMU that a counter on `cpu` must name, or 0 if the kernel has only one.
  uint32_t pmu_of(int cpu) const;
  // The PMUs on which a thread that may run on any CPU needs a counter.
  std::vector<uint32_t> pmus_for(const CountedEvent& event) const;
};

// Machine::max_frequency as it is now.
uint32_t read_max_frequency(const std::string& root = "");

// "0-2,8" as {0, 1, 2, 8}.
std::vector<int> parse_cpu_list(std::string_view text);

}  // namespace hotline
