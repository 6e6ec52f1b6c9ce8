#pragma once

#include <span>

#include "base/hash_map.h"
#include "recorder/memory/ledger_entry.h"
#include "recorder/memory/sweeps.h"

namespace hotline {

// Sets what each line holds against what it has touched.
//
// A spaced sample stands for 2 MB, but not always for those around it. Where two lines take turns at
// smaller arrays, the samples of one lie close to the other's again and again, and would take much
// of its memory. So no line takes from another once it holds all that it has touched.
class TouchAccounts {
 public:
  // `samples` are in time order, and can repeat the last ones of the update before.
  void begin_update(std::span<const LedgerEntry> entries, std::span<const TouchSample> samples,
                    std::span<const Sweep> sweeps);

  bool may_take(const LedgerEntry& entry, const Holder& holder);
  // Call it before the entry changes hands.
  void book(const LedgerEntry& entry, const Holder& next);

 private:
  struct Account {
    uint64_t touched = 0;  // Since the line last held nothing.
    uint64_t held = 0;
  };

  HashMap<uint64_t, Account> accounts_;  // By Holder::key().
  Timestamp counted_until_;
};

}  // namespace hotline
