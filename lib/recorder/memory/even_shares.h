#pragma once

#include <span>

#include "recorder/memory/ledger_entry.h"

namespace hotline {

// Where lines take turns at small arrays, their spaced samples lie unevenly, and going by distance
// would favour the rarer line. So each new range that its spaced samples add up to is dealt out
// among them in the order of their addresses, to each as much as it stands for.
void give_even_shares(LedgerEntries entries, std::span<const TouchSample> samples);

}  // namespace hotline
