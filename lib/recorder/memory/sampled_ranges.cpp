#include "recorder/memory/sampled_ranges.h"

#include <map>
#include <ranges>
#include <vector>

#include "base/hash_map.h"

namespace hotline {
namespace {

// Huge pages that are touched in no order form no sweep, and only a few of them have samples.
constexpr uint64_t reach_of_scattered_faults = uint64_t{128} << 20;
// So soon after a run, a thread that filled the same pages again would have left another.
constexpr Duration time_that_a_run_is_safe = std::chrono::milliseconds(20);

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
  uint64_t margin = 0;  // So much on each side certainly belongs to it too.
  Timestamp swept;      // These two are for the LedgerEntry.
  Timestamp ran;
  // What a run has got after this time stays with that run.
  Timestamp spares_runs_after = time - time_that_a_run_is_safe;
  std::span<const AddressRange> huge_parts;

  void take(LedgerEntry& entry) const {
    if (entry.ran > spares_runs_after) return;
    entry.give_to(holder);
    entry.swept = swept;
    entry.ran = ran;
    const Address start(entry.chunk.number * ResidentPages::chunk_bytes);
    entry.is_huge =
        std::ranges::any_of(huge_parts, [&](auto& part) { return part.contains(start); });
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
    Claim& claim = claims.emplace_back(
        Claim{sample.time, sample.holder, {entry, -1, stride}, {entry, 1, stride}, margin});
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

void take_what_is_certain(LedgerEntries entries, Claim& claim) {
  for (Claim::End* const end : {&claim.low, &claim.high})
    end->displaced = displaced_at(claim, *end);
  for (Claim::End* const end : {&claim.low, &claim.high}) {
    walk_from(entries, *end->entry, end->outwards, claim.margin, [&](LedgerEntry& entry, uint64_t) {
      end->entry = &entry;
      return true;
    });
  }
  for (LedgerEntry& entry : std::span(claim.low.entry, claim.high.entry + 1)) claim.take(entry);
}

// What the claim has displaced at its end had been freed, most likely with what lies just beyond.
void take_what_was_freed(LedgerEntries entries, const Claim& claim, const Claim::End& end) {
  walk_from(entries, *end.entry, end.outwards, end.unseen, [&](LedgerEntry& entry, uint64_t) {
    // Small pages that a run has just filled cannot be filled again unseen, but huge ones can.
    const Timestamp safe_from =
        entry.is_huge ? claim.spares_runs_after : claim.time - time_that_a_run_is_safe;
    const bool is_taken = entry.holder.is_like(end.displaced) && entry.ran < safe_from;
    if (is_taken) claim.take(entry);
    return is_taken;
  });
}

// Unless there is more than the claim can have filled unseen. A loop over several arrays can keep
// step with the boundary faults, and leave longer holes.
void take_what_is_new(LedgerEntries entries, const Claim& claim, const Claim::End& end) {
  constexpr uint64_t longest_hole = uint64_t{64} << 20;
  if (end.unseen <= std::max(huge_page_bytes(), bytes_swept_before({}))) return;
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
  for (LedgerEntry* const entry : open) claim.take(*entry);
}

// Whether no claim explains a sample: its chunk has no holder, and is no hole in its line's memory.
bool is_stray(LedgerEntries entries, const LedgerEntry& entry, const Holder& holder) {
  bool is_explained = static_cast<bool>(entry.holder);
  for (const int step : {-1, 1}) {
    walk_from(entries, entry, step, bytes_swept_before({}), [&](LedgerEntry& near, uint64_t) {
      is_explained |= near.holder.is_like(holder);
      return !is_explained;
    });
  }
  return !is_explained;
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

using RunsByTime = std::map<Timestamp, const Sweep*>;

// The last faults of one array and the first of the next can look like one sweep, back across the
// first array. So a sweep spares not only later runs of its thread, but also one that it begins in.
Timestamp runs_spared_after(const TouchSample& first_fault, const RunsByTime& runs) {
  const auto later = runs.upper_bound(first_fault.time);
  if (later == runs.begin()) return first_fault.time;
  const Sweep& last = *std::prev(later)->second;
  return last.range.contains(first_fault.touch.address) ? last.end - Duration(1) : first_fault.time;
}

}  // namespace

void give_swept_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                       std::span<const Sweep> sweeps, std::span<const Sweep> runs) {
  std::vector<Claim> claims = claims_of_spaced(entries, samples);
  const auto add_claim = [&](const Sweep& sweep, LedgerEntries swept, Claim claim) {
    if (swept.empty()) return;
    claim.time = sweep.end;
    claim.holder = sweep.holder;
    claim.low = {&swept.front(), -1, sweep.unseen_below};
    claim.high = {&swept.back(), 1, sweep.unseen_above};
    claims.push_back(std::move(claim));
  };
  std::map<pid_t, RunsByTime> runs_of_threads;
  for (const Sweep& run : runs) runs_of_threads[run.holder.thread->tid()][run.end] = &run;
  for (const Sweep& sweep : sweeps) {
    const Timestamp spared =
        runs_spared_after(*sweep.faults.front(), runs_of_threads[sweep.holder.thread->tid()]);
    add_claim(sweep, entries_in(entries, sweep.range),
              {.swept = sweep.end, .spares_runs_after = spared});
  }
  for (const Sweep& run : runs) {
    // Its ends are known only to a few pages, so it takes the chunks whose middle it covers.
    constexpr uint64_t half = ResidentPages::chunk_bytes / 2;
    add_claim(run, entries_in(entries, {run.range.start + half, run.range.end + half}),
              {.ran = run.end, .spares_runs_after = run.end, .huge_parts = run.huge_parts});
  }
  std::ranges::stable_sort(claims, {}, &Claim::time);
  for (Claim& claim : claims) take_what_is_certain(entries, claim);
  for (const Claim& claim : claims | std::views::reverse) {
    for (const Claim::End& end : {claim.low, claim.high}) {
      if (!end.entry->holder.is_like(claim.holder)) continue;  // A later claim has it.
      // Aligned blocks of small pages stop at boundaries too, so a run takes only what is new.
      if (claim.ran == Timestamp()) take_what_was_freed(entries, claim, end);
      take_what_is_new(entries, claim, end);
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
  HashSet<const LedgerEntry*> strays;
  std::map<std::pair<uint32_t, uint64_t>, int> stray_counts;  // By mapping and holder.
  for (const auto& [entry, sample] : latest) {
    if (!is_stray(entries, *entry, sample->holder)) continue;
    strays.insert(entry);
    ++stray_counts[{entry->chunk.mapping, sample->holder.key()}];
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
    const bool is_scattered =
        strays.contains(start) && stray_counts[{start->chunk.mapping, holder.key()}] >= 3;
    offer(entries[static_cast<size_t>(start - entries.data())], 0);
    const bool reaches_far = is_scattered || small_arrays.contains(start->chunk.mapping);
    const uint64_t reach = reaches_far ? reach_of_scattered_faults : huge_page_bytes();
    for (const int step : {-1, 1}) walk_from(entries, *start, step, reach, offer);
  }
}

}  // namespace hotline
