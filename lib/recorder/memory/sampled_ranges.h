#pragma once

#include <span>

#include "recorder/memory/ledger_entry.h"
#include "recorder/memory/sweeps.h"

namespace hotline {

// Rules 1 and 3 of PageLedger, for memory in which faults were sampled. `samples` are in time
// order.
void give_swept_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                       std::span<const Sweep> sweeps, std::span<const Sweep> runs);
void give_to_nearest_samples(LedgerEntries entries, std::span<const TouchSample> samples);

}  // namespace hotline
