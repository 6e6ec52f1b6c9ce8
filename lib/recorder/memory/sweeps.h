#pragma once

#include <span>
#include <vector>

#include "recorder/memory/touch_sample.h"

namespace hotline {

// Huge pages that one line has faulted in one after another, as in filling an array, with the small
// pages at both ends. RunFinder describes runs of small pages in the same way.
struct Sweep {
  Timestamp end;
  Holder holder;
  AddressRange range;
  // By this much it may have gone on without a trace.
  uint64_t unseen_below = 0;
  uint64_t unseen_above = 0;
  std::vector<const TouchSample*> faults;
  std::vector<AddressRange> huge_parts;  // Of a run: where it has gone on in huge pages.
};

// Boundary faults show where a sweep went, and the samples within it show whose it is. `samples`
// are in time order.
std::vector<Sweep> find_sweeps(std::span<const TouchSample> samples);

}  // namespace hotline
