#include "recorder/memory/sampled_ranges.h"

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "base/hash_map.h"
#include "base/memory_map.h"
#include "sampling/event.h"

namespace hotline {
namespace {

// How far a sample may reach when the faults before or after it were not sampled.
constexpr uint64_t reach_in_a_storm = uint64_t{128} << 20;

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

// Memory that a thread has faulted in, from one address to another.
struct Claim {
  Timestamp time;
  Holder holder;
  LedgerEntry* low = nullptr;
  LedgerEntry* high = nullptr;
  uint64_t margin = 0;  // So much on each side certainly belongs to it too.
  // It may go on for so far on each side: by its longest step between two samples, or by the faults
  // that were dropped after its last.
  uint64_t reach = 0;
};

// Whether so many faults fill the range in huge pages. At either end it may have small ones, as an
// array does that starts or ends within a huge page.
bool fill_in_huge_pages(uint64_t faults, uint64_t low, uint64_t high) {
  const uint64_t size = huge_page_bytes();
  const uint64_t huge = high / size - low / size;
  const uint64_t head = (size - 1 - low % size) / page_size();
  const uint64_t tail = high % size / page_size();
  return huge > 0 &&
         std::ranges::any_of(std::array{uint64_t{0}, head, tail, head + tail}, [&](uint64_t small) {
           return 10 * distance_between(faults, huge + small) < 3 * huge;
         });
}

// Whether the faults from one sample to the next were of neighbouring pages, and of huge ones
// unless the samples are spaced.
bool is_sweep(const TouchSample& from, const TouchSample& to) {
  constexpr Duration longest_pause = std::chrono::milliseconds(100);
  const auto [low, high] = std::minmax({from.touch.address.value(), to.touch.address.value()});
  const uint64_t expected = bytes_swept_before(to.touch);
  const bool fits = to.touch.kind == Touch::Kind::SpacedFault
                        ? 10 * distance_between(high - low, expected) < 3 * expected
                        : fill_in_huge_pages(to.touch.dropped_before + 1, low, high);
  const Duration time = to.time - from.time;
  return fits && from.holder.is_like(to.holder) && time < longest_pause &&
         high - low < most_bytes_filled_in(time);
}

// In the order of their last samples.
std::vector<Claim> claims_of(LedgerEntries entries, std::span<const TouchSample> samples) {
  struct Last {
    const TouchSample* sample = nullptr;
    std::optional<size_t> claim;
  };
  std::map<std::pair<pid_t, Touch::Kind>, Last> threads;
  std::vector<Claim> claims;
  for (const TouchSample& sample : samples) {
    const Touch& touch = sample.touch;
    LedgerEntry* const entry = entry_of(entries, touch);
    if (sample.is_sighting() || entry == nullptr) continue;
    Last& last = threads[{sample.holder.thread->tid(), touch.kind}];
    const TouchSample* const before = std::exchange(last.sample, &sample);
    LedgerEntry* const from = before != nullptr ? entry_of(entries, before->touch) : nullptr;
    const bool goes_on =
        from != nullptr && from->chunk.mapping == entry->chunk.mapping && is_sweep(*before, sample);
    if (touch.kind == Touch::Kind::SpacedFault) {
      // Each keeps its own stack, as these samples are what makes the shares of stacks fair.
      LedgerEntry* const start = goes_on && touch.dropped_before > 0 ? from : entry;
      claims.push_back(
          {sample.time, sample.holder, std::min(start, entry), std::max(start, entry),
           SideSample::faults_between_spaced * page_size() / 2 + ResidentPages::chunk_bytes / 2});
    } else if (!goes_on) {
      if (last.claim && starts_huge_page(before->touch)) {
        uint64_t& reach = claims[*last.claim].reach;
        reach = std::max(reach, std::min(bytes_swept_before(touch),
                                         most_bytes_filled_in(sample.time - before->time)));
      }
      last.claim.reset();
    } else {
      if (!last.claim) {
        last.claim = claims.size();
        claims.push_back({.holder = sample.holder, .low = from, .high = from});
      }
      Claim& claim = claims[*last.claim];
      claim.time = sample.time;
      if (claim.holder.stack->has_unknown_caller) claim.holder = sample.holder;
      claim.low = std::min(claim.low, entry);
      claim.high = std::max(claim.high, entry);
      claim.reach =
          std::max(claim.reach, distance_between(from->chunk.number, entry->chunk.number) *
                                    ResidentPages::chunk_bytes);
    }
  }
  std::ranges::stable_sort(claims, {}, &Claim::time);
  return claims;
}

// Whose memory the claim replaces at its `end`. Null for one who has only the very edge: that is a
// neighbour, whose share is rounded to whole chunks and samples.
Holder displaced_at(const Claim& claim, const LedgerEntry* end, ptrdiff_t outwards) {
  const auto edge = static_cast<ptrdiff_t>(huge_page_bytes() / ResidentPages::chunk_bytes);
  const LedgerEntry* const inside = end - outwards * std::min(edge, claim.high - claim.low);
  return inside->holder.is_like(end->holder) ? end->holder : Holder();
}

void apply_claim(LedgerEntries entries, const Claim& claim) {
  for (const auto& [end, step] : {std::pair(claim.low, -1), std::pair(claim.high, 1)}) {
    // What the claim displaces at its end had been freed, most likely with what lies just beyond.
    const Holder displaced = displaced_at(claim, end, step);
    walk_from(entries, *end, step, std::max(claim.margin, claim.reach),
              [&](LedgerEntry& entry, uint64_t distance) {
                const bool is_taken = distance * ResidentPages::chunk_bytes <= claim.margin ||
                                      (displaced && entry.holder.is_like(displaced));
                if (is_taken) entry.give_to(claim.holder);
                return is_taken;
              });
  }
  for (LedgerEntry& entry : std::span(claim.low, claim.high + 1)) entry.give_to(claim.holder);
}

// The faults after which their thread made a system call, and had no fault that was dropped. A
// count of zero does not show that alone, as a thread that changes its CPU leaves its count behind.
HashSet<const TouchSample*> last_faults_before_calls(std::span<const TouchSample> samples) {
  struct Last {
    const TouchSample* fault = nullptr;
    bool has_call_followed = false;
  };
  HashSet<const TouchSample*> faults;
  std::map<pid_t, Last> threads;
  for (const TouchSample& sample : samples) {
    Last& last = threads[sample.holder.thread->tid()];
    last.has_call_followed |= sample.is_sighting();
    if (sample.touch.kind != Touch::Kind::AnyFault) continue;
    if (last.has_call_followed && sample.touch.dropped_before == 0) faults.insert(last.fault);
    last = {&sample};
  }
  return faults;
}

// Small pages have their spaced samples, so only a fault of a huge page may reach far. That is one
// at the start of such a page, as in a sweep, or one of many that lie scattered. `step` is -1 for
// lower addresses, where a sweep has been no further than its dropped faults allow.
uint64_t reach_of(const Touch& touch, bool is_scattered, bool may_go_on, int step) {
  const bool is_alone =
      touch.kind == Touch::Kind::AnyFault && touch.dropped_before == 0 && !touch.may_drop_next;
  if (is_alone || (!starts_huge_page(touch) && !is_scattered)) return huge_page_bytes();
  if (is_scattered || touch.kind != Touch::Kind::AnyFault) return reach_in_a_storm;
  if (step < 0) return std::min(bytes_swept_before(touch), reach_in_a_storm);
  return may_go_on ? reach_in_a_storm : huge_page_bytes();
}

}  // namespace

void give_swept_ranges(LedgerEntries entries, std::span<const TouchSample> samples) {
  for (const Claim& claim : claims_of(entries, samples)) apply_claim(entries, claim);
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
  const HashSet<const TouchSample*> before_calls = last_faults_before_calls(samples);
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
    for (const int step : {-1, 1}) {
      const bool may_go_on = !before_calls.contains(sample);
      walk_from(entries, *start, step, reach_of(sample->touch, is_scattered, may_go_on, step),
                offer);
    }
  }
}

}  // namespace hotline
