#pragma once

#include <cstdint>
#include <string_view>

namespace hotline {

// What all CPUs of a virtual machine have run since boot, and what its host has taken from them
// meanwhile, in ticks. cpu-clock counts stolen time, but that is nobody's CPU time.
struct StolenTime {
  uint64_t busy = 0;
  uint64_t stolen = 0;

  // Takes /proc/stat. Both are zero if it says nothing of stolen time.
  static StolenTime parse(std::string_view stat);
  static StolenTime read();

  // Of the time for which the CPUs were wanted, from `before` to this.
  double share_since(const StolenTime& before) const;
};

}  // namespace hotline
