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
  bool is_huge = false;       // It lies in the huge pages between the two ends of a run.
  Timestamp swept;            // If a Sweep gave it its holder, the end of that.
  Timestamp ran;              // If a run of small pages did, the time of that.

  void give_to(const Holder& next) {
    holder = next;
    swept = ran = {};
    age = 0;
    had_no_fault = is_huge = false;
  }
};
using LedgerEntries = std::span<LedgerEntry>;  // In the order of their addresses.

// The most that can be filled with huge pages and leave no Sweep.
inline uint64_t largest_small_array() {
  return (most_faults_between_boundary_faults + 2) * huge_page_bytes();
}

inline bool is_small(std::span<const LedgerEntry> range) {
  return range.size() * ResidentPages::chunk_bytes <= largest_small_array();
}

inline uint64_t distance_between(uint64_t one, uint64_t other) {
  return std::max(one, other) - std::min(one, other);
}

// Calls `visit` for each stretch of entries in which `key_of` gives the same.
template <class Entry>
void for_each_stretch(std::span<Entry> entries, const auto& key_of, const auto& visit) {
  while (!entries.empty()) {
    const auto key = key_of(entries.front());
    const auto end = std::ranges::find_if(entries, [&](auto& each) { return key_of(each) != key; });
    const auto size = static_cast<size_t>(end - entries.begin());
    visit(entries.first(size));
    entries = entries.subspan(size);
  }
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
  return {from(range.start), from(std::max(range.start, range.end))};
}

// Null if the fault's memory is gone, even if the next block begins in the same chunk.
inline LedgerEntry* entry_of(LedgerEntries entries, const Touch& fault) {
  LedgerEntry* const entry = find_chunk(entries, chunk_at(fault.address));
  const uint64_t offset = fault.address.value() % ResidentPages::chunk_bytes;
  if (entry == nullptr || offset < entry->chunk.offset) return nullptr;
  // The chunk counts for its last mapping. So does the page before that, as NumPy's advice to use
  // huge pages leaves an array's header in a mapping of its own.
  const bool is_of_mapping_below = offset + page_size() < entry->chunk.mapping_offset;
  LedgerEntry* const below =
      is_of_mapping_below ? find_chunk(entries, entry->chunk.number - 1) : nullptr;
  return below != nullptr ? below : entry;
}

}  // namespace hotline
