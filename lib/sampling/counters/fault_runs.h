#pragma once

#include <optional>

#include "sampling/rings/record.h"

namespace hotline {

// Two instructions that are nearer than this are taken to be in one loop.
inline constexpr uint64_t loop_bytes = 256;

inline bool are_in_one_loop(Address one, Address other) {
  return one + loop_bytes - other < 2 * loop_bytes;
}

// Faults that lie all over a heap make shorter ones by chance.
inline constexpr uint64_t fewest_pages_in_a_run = 16;

// Joins the frequent samples of one ring of faults into runs: small pages that one loop of machine
// code has faulted in one after another, upwards or downwards.
class FaultRuns {
 public:
  struct Run {
    Record last;  // Its last sample.
    // All these pages have faulted after `began`. So the page of its first sample is left out.
    AddressRange pages;
    Timestamp began;
  };

  // Returns the run that `fault` shows to have ended.
  std::optional<Run> add(const Record& fault, Address address);
  // The run so far, unless that is too short to matter. What follows it comes as a further piece.
  std::optional<Run> take();

 private:
  std::optional<Record> last_;
  Address first_page_;
  Address last_page_;
  Timestamp began_;
  bool is_rest_ = false;  // Its start has been taken.
};

}  // namespace hotline
