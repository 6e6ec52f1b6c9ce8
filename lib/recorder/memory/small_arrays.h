// An array of a few huge pages takes so few faults that it can go unseen. A loop that makes many of
// them must still get its share.
#pragma once

#include <span>
#include <vector>

#include "recorder/memory/ledger_entry.h"
#include "recorder/memory/sweeps.h"

namespace hotline {

// The sweeps of earlier updates, as far as they still have their memory.
std::vector<Sweep> sweeps_in(std::span<const LedgerEntry> entries);

// A thread that faults again within one of its sweeps has freed that array. If little is left of
// the sweep, that is most likely a new array. Takes it from the sweep, and removes the sweep's
// `samples` there. `faults` are all that are known, with a stack or without.
void forget_remnants(LedgerEntries entries, std::span<const Sweep> sweeps,
                     std::span<const TouchSample> faults, std::vector<TouchSample>& samples);

// Rule 6 of PageLedger.
void give_to_arrays_of_like_size(LedgerEntries entries);

}  // namespace hotline
