#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/result.h"
#include "runtimes/call.h"

namespace hotline {

// Counts why stacks have markers in them, for the summary of a recording.
class MarkerTally {
 public:
  // `outran_copy` says that the stack was deeper than the sample's copy of it.
  void count(const CallStack& stack, bool outran_copy, uint64_t weight);

  // A note for each cause that touches enough of the samples to change a result, the largest first.
  // The argument is SamplerSetup's.
  std::vector<Advice> advice(std::string_view fix_for_short_copies = {}) const;

 private:
  void add(const MarkerCause& cause, uint64_t weight);

  std::vector<std::pair<const MarkerCause*, uint64_t>> weights_;
  uint64_t total_ = 0;
  uint64_t samples_ = 0;
};

}  // namespace hotline
