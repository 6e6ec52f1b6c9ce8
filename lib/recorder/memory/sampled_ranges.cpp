#include "recorder/memory/sampled_ranges.h"

#include <map>
#include <ranges>
#include <vector>

#include "base/hash_map.h"

namespace hotline {
namespace {

// Huge pages that are touched in no order form no sweep, and only a few of them have samples.
constexpr uint64_t reach_of_scattered_faults = uint64_t{128} << 20;

// Visits the entries on one side of `start` that are in its mapping and at most `reach` bytes away,
// for as long as `visit` returns true. `step` is 1 or -1.
void walk_from(LedgerEntries entries, const LedgerEntry& start, ptrdiff_t step, uint64_t reach,
               const auto& visit) {
  for (ptrdiff_t i = &start - entries.data() + step; i >= 0 && i < std::ssize(entries); i += step) {
    LedgerEntry& entry = entries[static_cast<size_t>(i)];
    const uint64_t distance = distance_between(entry.chunk.number, start.chunk.number);
    if (entry.chunk.mapping != start.chunk.mapping || distance * ResidentPages::chunk_bytes > reach)
      return;
    if (!visit(entry, distance)) return;
  }
}

// Memory that a thread has faulted in.
struct Claim {
  struct End {
    LedgerEntry* entry = nullptr;
    ptrdiff_t outwards = 0;
    uint64_t unseen = 0;  // As in Sweep.
    Holder displaced;     // Whose memory the claim has replaced here.
  };

  Timestamp time;
  Holder holder;
  End low;
  End high;
  uint64_t bytes = 0;   // What it stands for.
  uint64_t margin = 0;  // So much on each side certainly belongs to it too.
  bool is_sweep = false;

  void take(LedgerEntry& entry, TouchAccounts& accounts) const {
    if (!is_sweep && !accounts.may_take(entry, holder)) return;
    accounts.book(entry, holder);
    entry.give_to(holder, is_sweep ? time : Timestamp());
  }
};

// Whether the faults from one spaced sample to the next were of neighbouring small pages.
bool are_neighbours(const TouchSample& from, const TouchSample& to) {
  constexpr Duration longest_pause = std::chrono::milliseconds(100);
  const uint64_t distance = distance_between(from.touch.address.value(), to.touch.address.value());
  const uint64_t expected = bytes_swept_before(to.touch);
  return 10 * distance_between(distance, expected) < 3 * expected &&
         from.holder.is_like(to.holder) && to.time - from.time < longest_pause;
}

// Each keeps its own stack, as these samples are what makes the shares of stacks fair.
std::vector<Claim> claims_of_spaced(LedgerEntries entries, std::span<const TouchSample> samples) {
  const uint64_t stride = bytes_swept_before({});
  const uint64_t margin = stride / 2 + ResidentPages::chunk_bytes / 2;
  struct Last {
    const TouchSample* sample = nullptr;
    size_t claim = 0;
  };
  std::map<pid_t, Last> threads;
  std::vector<Claim> claims;
  for (const TouchSample& sample : samples) {
    const Touch& touch = sample.touch;
    LedgerEntry* const entry = entry_of(entries, touch);
    if (touch.kind != Touch::Kind::SpacedFault || entry == nullptr) continue;
    const Last last = std::exchange(threads[sample.holder.thread->tid()], {&sample, claims.size()});
    Claim& claim = claims.emplace_back(Claim{sample.time,
                                             sample.holder,
                                             {entry, -1, stride},
                                             {entry, 1, stride},
                                             bytes_swept_before(touch),
                                             margin});
    if (touch.dropped_before == 0) continue;

    LedgerEntry* const from =
        last.sample != nullptr ? entry_of(entries, last.sample->touch) : nullptr;
    if (from != nullptr && from->chunk.mapping == entry->chunk.mapping &&
        are_neighbours(*last.sample, sample)) {
      claim.low.entry = std::min(from, entry);
      claim.high.entry = std::max(from, entry);
    } else {
      claim.low.unseen = bytes_swept_before(touch);
      if (from != nullptr) claims[last.claim].high.unseen = claim.low.unseen;
    }
  }
  return claims;
}

// Null for one who has only the very edge: that is a neighbour, whose share is rounded to whole
// chunks and samples.
Holder displaced_at(const Claim& claim, const Claim::End& end) {
  const auto edge = static_cast<ptrdiff_t>(huge_page_bytes() / ResidentPages::chunk_bytes);
  const LedgerEntry* const inside =
      end.entry - end.outwards * std::min(edge, claim.high.entry - claim.low.entry);
  return inside->holder.is_like(end.entry->holder) ? end.entry->holder : Holder();
}

// Spaced samples lie unevenly where arrays are filled upwards but placed downwards. The holes
// between their claims are closed at once, so that the accounts have them before the next claim.
void take_hole_beside(LedgerEntries entries, const Claim& claim, const Claim::End& end,
                      TouchAccounts& accounts) {
  std::vector<LedgerEntry*> hole;
  bool ends_at_claim = false;
  walk_from(entries, *end.entry, end.outwards, 2 * claim.margin, [&](LedgerEntry& entry, uint64_t) {
    if (!entry.holder) hole.push_back(&entry);
    ends_at_claim = entry.holder && entry.age == 0;
    return !entry.holder;
  });
  if (!ends_at_claim) return;
  for (LedgerEntry* const entry : hole) claim.take(*entry, accounts);
}

void take_what_is_certain(LedgerEntries entries, Claim& claim, TouchAccounts& accounts) {
  accounts.add_touch(claim.time, claim.holder, claim.bytes);
  for (Claim::End* const end : {&claim.low, &claim.high})
    end->displaced = displaced_at(claim, *end);
  for (Claim::End* const end : {&claim.low, &claim.high}) {
    walk_from(entries, *end->entry, end->outwards, claim.margin, [&](LedgerEntry& entry, uint64_t) {
      end->entry = &entry;
      return true;
    });
  }
  for (LedgerEntry& entry : std::span(claim.low.entry, claim.high.entry + 1))
    claim.take(entry, accounts);
  for (const Claim::End& end : {claim.low, claim.high})
    take_hole_beside(entries, claim, end, accounts);
}

// What the claim has displaced at its end had been freed, most likely with what lies just beyond.
void take_what_was_freed(LedgerEntries entries, const Claim& claim, const Claim::End& end,
                         TouchAccounts& accounts) {
  walk_from(entries, *end.entry, end.outwards, end.unseen, [&](LedgerEntry& entry, uint64_t) {
    const bool is_taken = entry.holder.is_like(end.displaced);
    if (is_taken) claim.take(entry, accounts);
    return is_taken;
  });
}

// Unless there is more than the claim can have filled unseen. A loop over several arrays can keep
// step with the boundary faults, and leave longer holes.
void take_what_is_new(LedgerEntries entries, const Claim& claim, const Claim::End& end,
                      TouchAccounts& accounts) {
  constexpr uint64_t longest_hole = uint64_t{64} << 20;
  if (end.unseen <= huge_page_bytes()) return;
  std::vector<LedgerEntry*> open;
  uint64_t most = end.unseen + huge_page_bytes();  // With the small pages at an array's end.
  walk_from(entries, *end.entry, end.outwards, most + longest_hole,
            [&](LedgerEntry& entry, uint64_t) {
              if (!entry.holder) open.push_back(&entry);
              if (entry.holder.is_like(claim.holder) && entry.age == 0)
                most = std::max(most, longest_hole);
              return !entry.holder;
            });
  if (open.size() * ResidentPages::chunk_bytes > most) return;
  for (LedgerEntry* const entry : open) claim.take(*entry, accounts);
}

// The mappings that may be one small array, and have a spaced sample. Any other sample could be of
// the only page that the thread has touched there, before read() filled the rest.
HashSet<uint32_t> small_arrays_with_faults(LedgerEntries entries,
                                           std::span<const TouchSample> samples) {
  const auto mapping_of = [](const LedgerEntry& entry) { return entry.chunk.mapping; };
  HashSet<uint32_t> mappings;
  for (const TouchSample& sample : samples) {
    const LedgerEntry* const entry = entry_of(entries, sample.touch);
    if (sample.touch.kind != Touch::Kind::SpacedFault || entry == nullptr) continue;
    if (is_small(std::ranges::equal_range(entries, mapping_of(*entry), {}, mapping_of)))
      mappings.insert(mapping_of(*entry));
  }
  return mappings;
}

}  // namespace

void give_swept_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                       std::span<const Sweep> sweeps, TouchAccounts& accounts) {
  accounts.begin_update(entries);
  std::vector<Claim> claims = claims_of_spaced(entries, samples);
  for (const Sweep& sweep : sweeps) {
    const LedgerEntries swept = entries_in(entries, sweep.range);
    if (swept.empty()) continue;
    claims.push_back({.time = sweep.end,
                      .holder = sweep.holder,
                      .low = {&swept.front(), -1, sweep.unseen_below},
                      .high = {&swept.back(), 1, sweep.unseen_above},
                      .bytes = sweep.range.size(),
                      .is_sweep = true});
  }
  std::ranges::stable_sort(claims, {}, &Claim::time);
  for (Claim& claim : claims) take_what_is_certain(entries, claim, accounts);
  for (const Claim& claim : claims | std::views::reverse) {
    for (const Claim::End& end : {claim.low, claim.high}) {
      if (!end.entry->holder.is_like(claim.holder)) continue;  // A later claim has it.
      take_what_was_freed(entries, claim, end, accounts);
      take_what_is_new(entries, claim, end, accounts);
    }
  }
}

void give_to_nearest_samples(LedgerEntries entries, std::span<const TouchSample> samples) {
  // The latest in each chunk. Spaced faults have had their turn, but may be all that there is.
  std::map<const LedgerEntry*, const TouchSample*> latest;
  for (const TouchSample& sample : samples) {
    const LedgerEntry* const entry = entry_of(entries, sample.touch);
    if (!sample.is_sighting() && entry != nullptr) latest[entry] = &sample;
  }
  // By mapping and holder: the samples that no claim has explained.
  std::map<std::pair<uint32_t, uint64_t>, int> strays;
  for (const auto& [entry, sample] : latest) {
    if (!entry->holder) ++strays[{entry->chunk.mapping, sample->holder.key()}];
  }
  const HashSet<uint32_t> small_arrays = small_arrays_with_faults(entries, samples);
  std::vector<uint64_t> best(entries.size());  // The distance to beat.
  for (size_t i = 0; i < entries.size(); ++i) best[i] = entries[i].holder ? 0 : UINT64_MAX;
  for (const auto& [start, sample] : latest) {
    const Holder& holder = sample->holder;
    const auto offer = [&](LedgerEntry& entry, uint64_t distance) {
      uint64_t& to_beat = best[static_cast<size_t>(&entry - entries.data())];
      if (distance < to_beat) entry.give_to(holder);
      to_beat = std::min(to_beat, distance);
      return !latest.contains(&entry);
    };
    const bool is_stray = best[static_cast<size_t>(start - entries.data())] != 0;
    const bool is_scattered = is_stray && strays[{start->chunk.mapping, holder.key()}] >= 3;
    offer(entries[static_cast<size_t>(start - entries.data())], 0);
    const bool reaches_far = is_scattered || small_arrays.contains(start->chunk.mapping);
    const uint64_t reach = reaches_far ? reach_of_scattered_faults : huge_page_bytes();
    for (const int step : {-1, 1}) walk_from(entries, *start, step, reach, offer);
  }
}

}  // namespace hotline
