#pragma once

#include <span>

#include "base/hash_map.h"
#include "recorder/memory/ledger_entry.h"

namespace hotline {

// Sets what each line holds against what it has touched.
//
// A spaced sample stands for 2 MB, but not always for those around it. Where two lines take turns
// at smaller arrays, the samples of one lie close to the other's again and again, and would take
// much of its memory. So a line that holds all it has touched takes nothing that another has just
// got.
class TouchAccounts {
 public:
  void begin_update(std::span<const LedgerEntry> entries);

  // Call it in time order. An update can repeat the last touches of the one before.
  void add_touch(Timestamp time, const Holder& holder, uint64_t bytes);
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
