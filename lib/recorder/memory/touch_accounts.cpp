#include "recorder/memory/touch_accounts.h"

namespace hotline {
namespace {

bool was_touched(const LedgerEntry& entry) { return entry.holder && !entry.had_no_fault; }

}  // namespace

void TouchAccounts::begin_update(std::span<const LedgerEntry> entries) {
  for (auto& [key, account] : accounts_) account.held = 0;
  for (const LedgerEntry& entry : entries) {
    if (was_touched(entry)) accounts_[entry.holder.key()].held += entry.chunk.bytes;
  }
  absl::erase_if(accounts_, [](const auto& each) { return each.second.held == 0; });
}

void TouchAccounts::add_touch(Timestamp time, const Holder& holder, uint64_t bytes) {
  if (time <= counted_until_) return;
  accounts_[holder.key()].touched += bytes;
  counted_until_ = time;
}

bool TouchAccounts::may_take(const LedgerEntry& entry, const Holder& holder) {
  const Account& account = accounts_[holder.key()];
  return !entry.holder || entry.age > 0 || entry.holder.is_like(holder) ||
         account.held < account.touched + bytes_swept_before({});
}

void TouchAccounts::book(const LedgerEntry& entry, const Holder& next) {
  if (was_touched(entry)) accounts_[entry.holder.key()].held -= entry.chunk.bytes;
  accounts_[next.key()].held += entry.chunk.bytes;
}

}  // namespace hotline
