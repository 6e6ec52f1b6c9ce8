#pragma once

#include <map>
#include <span>

#include "recorder/memory/ledger_entry.h"

namespace hotline {

// How much each holder has lost since the last update, by Holder::key().
using LostBytes = std::map<uint64_t, uint64_t>;

// Rule 5 of PageLedger, for new memory that has no holder yet. `samples` are in time order.
void give_open_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                      const LostBytes& lost);

}  // namespace hotline
