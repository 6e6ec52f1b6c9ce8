#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "recorder/memory/resident_pages.h"
#include "recorder/memory/touch_sample.h"

namespace hotline {

// A chunk of resident memory, and who has it.
struct LedgerEntry {
  static constexpr uint8_t old = 2;

  ResidentPages::Chunk chunk;
  Holder holder;
  uint8_t age = 0;            // How many updates ago it got its holder, up to `old`.
  bool had_no_fault = false;  // It is part of a large range that was filled without any.

  void give_to(const Holder& next) {
    holder = next;
    age = 0;
    had_no_fault = false;
  }
};
using LedgerEntries = std::span<LedgerEntry>;  // In the order of their addresses.

inline uint64_t distance_between(uint64_t one, uint64_t other) {
  return std::max(one, other) - std::min(one, other);
}

// Null if nothing is resident there.
template <class Entry>
Entry* find_chunk(std::span<Entry> entries, uint64_t number) {
  const auto found = std::ranges::lower_bound(
      entries, number, {}, [](const LedgerEntry& entry) { return entry.chunk.number; });
  return found != entries.end() && found->chunk.number == number ? &*found : nullptr;
}

inline uint64_t chunk_at(Address address) { return address.value() / ResidentPages::chunk_bytes; }

inline LedgerEntries entries_in(LedgerEntries entries, AddressRange range) {
  const auto from = [&](Address address) {
    return std::ranges::lower_bound(entries, chunk_at(address), {},
                                    [](const LedgerEntry& entry) { return entry.chunk.number; });
  };
  return {from(range.start), from(range.end)};
}

// Null if the fault's memory is gone, even if the next block begins in the same chunk.
inline LedgerEntry* entry_of(LedgerEntries entries, const Touch& fault) {
  LedgerEntry* const entry = find_chunk(entries, chunk_at(fault.address));
  const uint64_t offset = fault.address.value() % ResidentPages::chunk_bytes;
  return entry != nullptr && offset >= entry->chunk.offset ? entry : nullptr;
}

}  // namespace hotline
