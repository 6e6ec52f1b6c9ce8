#include "recorder/memory/page_ledger.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>

#include "base/memory_map.h"

namespace hotline {
namespace {

using LedgerEntry = PageLedger::Entry;
using LedgerEntries = std::span<LedgerEntry>;

constexpr uint64_t chunk_bytes = ResidentPages::chunk_bytes;
// How far a sample may reach when the faults before or after it were not sampled.
constexpr uint64_t reach_in_a_storm = uint64_t{128} << 20;
// A smaller range without a sample has more likely been missed than filled by a system call.
constexpr uint64_t least_filled_by_kernel = uint64_t{4} << 20;

// A huge page takes the place of one page of 8-byte entries in the page table.
uint64_t huge_page_bytes() { return page_size() / sizeof(uint64_t) * page_size(); }

bool starts_huge_page(const Touch& touch) {
  return touch.address.value() % huge_page_bytes() < page_size();
}

// Since the sample before, if the faults were of neighbouring pages: small ones between spaced
// samples, and huge ones otherwise.
uint64_t bytes_swept_before(const Touch& touch) {
  const bool is_spaced = touch.kind == Touch::Kind::SpacedFault;
  return (touch.dropped_before + 1) *
         (is_spaced ? SideSample::faults_between_spaced * page_size() : huge_page_bytes());
}

uint64_t distance_between(uint64_t one, uint64_t other) {
  return std::max(one, other) - std::min(one, other);
}

uint64_t most_bytes_filled_in(Duration time) {
  constexpr double bytes_per_second = 50e9;
  return static_cast<uint64_t>(bytes_per_second * seconds_in(time));
}

uint64_t chunk_at(Address address) { return address.value() / chunk_bytes; }

template <class Entry>
Entry* find_chunk(std::span<Entry> entries, uint64_t number) {
  const auto found = std::ranges::lower_bound(
      entries, number, {}, [](const LedgerEntry& entry) { return entry.chunk.number; });
  return found != entries.end() && found->chunk.number == number ? &*found : nullptr;
}

bool adjoin(const LedgerEntry& one, const LedgerEntry& other) {
  return one.chunk.mapping == other.chunk.mapping &&
         distance_between(one.chunk.number, other.chunk.number) == 1;
}

void give(LedgerEntry& entry, const Holder& holder) {
  entry.holder = holder;
  entry.age = 0;
  entry.had_no_fault = false;
}

// Visits the entries on one side of `start` that are in its mapping and at most `reach` bytes away,
// for as long as `visit` returns true. `step` is 1 or -1.
void walk_from(LedgerEntries entries, const LedgerEntry& start, ptrdiff_t step, uint64_t reach,
               const auto& visit) {
  for (ptrdiff_t i = &start - entries.data() + step; i >= 0 && i < std::ssize(entries); i += step) {
    LedgerEntry& entry = entries[static_cast<size_t>(i)];
    const uint64_t distance = distance_between(entry.chunk.number, start.chunk.number);
    if (entry.chunk.mapping != start.chunk.mapping || distance * chunk_bytes > reach) return;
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
    LedgerEntry* const entry = find_chunk(entries, chunk_at(touch.address));
    if (sample.is_sighting() || entry == nullptr) continue;
    Last& last = threads[{sample.holder.thread->tid(), touch.kind}];
    const TouchSample* const before = std::exchange(last.sample, &sample);
    LedgerEntry* const from =
        before != nullptr ? find_chunk(entries, chunk_at(before->touch.address)) : nullptr;
    const bool goes_on =
        from != nullptr && from->chunk.mapping == entry->chunk.mapping && is_sweep(*before, sample);
    if (touch.kind == Touch::Kind::SpacedFault) {
      // Each keeps its own stack, as these samples are what makes the shares of stacks fair.
      LedgerEntry* const start = goes_on && touch.dropped_before > 0 ? from : entry;
      claims.push_back({sample.time, sample.holder, std::min(start, entry), std::max(start, entry),
                        SideSample::faults_between_spaced * page_size() / 2 + chunk_bytes / 2});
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
      claim.reach = std::max(
          claim.reach, distance_between(from->chunk.number, entry->chunk.number) * chunk_bytes);
    }
  }
  std::ranges::stable_sort(claims, {}, &Claim::time);
  return claims;
}

void apply_claim(LedgerEntries entries, const Claim& claim) {
  for (const auto& [end, step] : {std::pair(claim.low, -1), std::pair(claim.high, 1)}) {
    // What the claim displaces at its end had been freed, most likely with what lies just beyond.
    const Holder displaced = end->holder;
    walk_from(entries, *end, step, std::max(claim.margin, claim.reach),
              [&](LedgerEntry& entry, uint64_t distance) {
                const bool is_taken = distance * chunk_bytes <= claim.margin ||
                                      (displaced && entry.holder.is_like(displaced));
                if (is_taken) give(entry, claim.holder);
                return is_taken;
              });
  }
  for (LedgerEntry& entry : std::span(claim.low, claim.high + 1)) give(entry, claim.holder);
}

// Small pages have their spaced samples, so only a fault of a huge page may reach far. That is one
// at the start of such a page, as in a sweep, or one of many that lie scattered. `step` is -1 for
// lower addresses, where a sweep has been no further than its dropped faults allow.
uint64_t reach_of(const Touch& touch, bool is_scattered, int step) {
  const bool is_alone =
      touch.kind == Touch::Kind::AnyFault && touch.dropped_before == 0 && !touch.may_drop_next;
  if (is_alone || (!starts_huge_page(touch) && !is_scattered)) return huge_page_bytes();
  const bool looks_back = step < 0 && !is_scattered && touch.kind == Touch::Kind::AnyFault;
  return looks_back ? std::min(bytes_swept_before(touch), reach_in_a_storm) : reach_in_a_storm;
}

// Some samples of a Python call lack its callers. They get those of the nearest sample in the same
// mapping and innermost frame, if most of these have callers.
std::vector<TouchSample> with_callers_filled_in(LedgerEntries entries,
                                                std::span<const TouchSample> samples) {
  // Further than this from any such sample, it may be of another array.
  constexpr uint64_t farthest = uint64_t{64} << 20;
  struct Group {
    std::map<uint64_t, const Holder*> known;  // By address.
    std::vector<TouchSample*> unknown;
  };
  std::vector<TouchSample> filled(samples.begin(), samples.end());
  std::map<std::tuple<uint32_t, pid_t, const NamedFrame*>, Group> groups;
  for (TouchSample& sample : filled) {
    const LedgerEntry* const entry = find_chunk(entries, chunk_at(sample.touch.address));
    if (entry == nullptr) continue;
    const auto& [thread, stack] = sample.holder;
    Group& group = groups[{entry->chunk.mapping, thread->tid(), stack->frame.get()}];
    if (stack->has_unknown_caller) {
      group.unknown.push_back(&sample);
    } else {
      group.known[sample.touch.address.value()] = &sample.holder;
    }
  }
  for (const auto& [known, unknown] : groups | std::views::values) {
    if (unknown.size() > known.size()) continue;
    for (TouchSample* const sample : unknown) {
      const uint64_t address = sample->touch.address.value();
      auto nearest = known.lower_bound(address);
      if (nearest == known.end() ||
          (nearest != known.begin() &&
           address - std::prev(nearest)->first < nearest->first - address)) {
        --nearest;
      }
      if (distance_between(address, nearest->first) <= farthest) sample->holder = *nearest->second;
    }
  }
  return filled;
}

void give_to_nearest_samples(LedgerEntries entries, std::span<const TouchSample> samples) {
  // The latest in each chunk. Spaced faults have had their turn, but may be all that there is.
  std::map<const LedgerEntry*, const TouchSample*> latest;
  for (const TouchSample& sample : samples) {
    const LedgerEntry* const entry = find_chunk(entries, chunk_at(sample.touch.address));
    if (!sample.is_sighting() && entry != nullptr) latest[entry] = &sample;
  }
  // By mapping and holder: the samples that no claim has explained.
  std::map<std::pair<uint32_t, uint64_t>, int> strays;
  for (const auto& [entry, sample] : latest) {
    if (!entry->holder) ++strays[{entry->chunk.mapping, sample->holder.key()}];
  }
  std::vector<uint64_t> best(entries.size());  // The distance to beat.
  for (size_t i = 0; i < entries.size(); ++i) best[i] = entries[i].holder ? 0 : UINT64_MAX;
  for (const auto& [start, sample] : latest) {
    const Holder& holder = sample->holder;
    const auto offer = [&](LedgerEntry& entry, uint64_t distance) {
      uint64_t& to_beat = best[static_cast<size_t>(&entry - entries.data())];
      if (distance < to_beat) give(entry, holder);
      to_beat = std::min(to_beat, distance);
      return !latest.contains(&entry);
    };
    const bool is_stray = best[static_cast<size_t>(start - entries.data())] != 0;
    const bool is_scattered = is_stray && strays[{start->chunk.mapping, holder.key()}] >= 3;
    offer(entries[static_cast<size_t>(start - entries.data())], 0);
    for (const int step : {-1, 1}) {
      walk_from(entries, *start, step, reach_of(sample->touch, is_scattered, step), offer);
    }
  }
}

// Clearing a huge page can take milliseconds, in which the thread looks as if it were in a system
// call. So this drops the sightings that lie next to such a fault of the same line.
void drop_sightings_in_faults(std::vector<TouchSample>& samples) {
  const auto drop_after_faults = [](auto in_order) {
    std::map<pid_t, const TouchSample*> last_faults;
    for (TouchSample& sample : in_order) {
      if (!sample.holder) continue;
      const TouchSample*& fault = last_faults[sample.holder.thread->tid()];
      if (!sample.is_sighting()) {
        fault = &sample;
      } else if (fault != nullptr && starts_huge_page(fault->touch) &&
                 fault->holder.is_like(sample.holder) &&
                 std::chrono::abs(sample.time - fault->time) < std::chrono::milliseconds(10)) {
        sample.holder = {};
      }
    }
  };
  drop_after_faults(std::span(samples));
  drop_after_faults(samples | std::views::reverse);
  std::erase_if(samples, [](const TouchSample& sample) { return !sample.holder; });
}

bool is_just_below(const TouchSample& fault, LedgerEntries range) {
  const uint64_t start = range.front().chunk.number * chunk_bytes;
  return !fault.is_sighting() && start - fault.touch.address.value() < 2 * huge_page_bytes();
}

// An array's huge pages can all be filled between two samples. Then there is one in the small pages
// at its start, and enough time and dropped faults follow it. Null if there is no such sample.
Holder holder_between_samples(LedgerEntries range, std::span<const TouchSample> samples) {
  const uint64_t bytes = range.size() * chunk_bytes;
  for (auto fault = samples.begin(); fault != samples.end(); ++fault) {
    if (!is_just_below(*fault, range)) continue;
    auto later =
        std::span(fault + 1, samples.end()) | std::views::filter([&](const auto& each) {
          return !each.is_sighting() && each.holder.thread->tid() == fault->holder.thread->tid();
        });
    const auto counted = std::ranges::find(later, Touch::Kind::AnyFault,
                                           [](const auto& each) { return each.touch.kind; });
    if (counted != later.end() && bytes <= bytes_swept_before(counted->touch) &&
        bytes <= most_bytes_filled_in(later.front().time - fault->time)) {
      return fault->holder;
    }
  }
  return {};
}

// Who was in a system call while the range was filled. Nobody, unless most sightings agree.
Holder holder_in_system_call(LedgerEntries range, std::span<const TouchSample> samples) {
  std::vector<const Holder*> seen;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!samples[i].is_sighting()) continue;
    // malloc() has just written its header, so any earlier call was for another buffer.
    if (i > 0 && is_just_below(samples[i - 1], range)) seen.clear();
    seen.push_back(&samples[i].holder);
  }
  if (seen.empty()) return {};
  const Holder& middle = *seen[seen.size() / 2];
  const size_t alike =
      std::ranges::count_if(seen, [&](const Holder* each) { return each->is_like(middle); });
  return 4 * alike >= 3 * seen.size() ? middle : Holder();
}

// The runs of neighbouring entries that have no holder and are at least partly new.
std::vector<LedgerEntries> open_ranges_of(LedgerEntries entries) {
  std::vector<LedgerEntries> ranges;
  for (size_t first = 0, end = 0; first < entries.size(); first = std::max(end, first + 1)) {
    for (end = first; end < entries.size() && !entries[end].holder; ++end) {
      if (end > first && !adjoin(entries[end - 1], entries[end])) break;
    }
    const LedgerEntries range = entries.subspan(first, end - first);
    if (std::ranges::count(range, 0, &LedgerEntry::age) > 0) ranges.push_back(range);
  }
  return ranges;
}

// Null unless the entry on that side of the range adjoins it, and has just got its holder.
const LedgerEntry* growing_neighbour(LedgerEntries entries, LedgerEntries range, ptrdiff_t step) {
  const LedgerEntry& end = step > 0 ? range.back() : range.front();
  const ptrdiff_t index = &end - entries.data() + step;
  if (index < 0 || index >= std::ssize(entries)) return nullptr;
  const LedgerEntry& next = entries[static_cast<size_t>(index)];
  return next.holder && next.age < PageLedger::old && adjoin(end, next) ? &next : nullptr;
}

// How much each holder has lost since the last update, by Holder::key().
using LostBytes = std::map<uint64_t, uint64_t>;

// Whether the holder has faulted since any thread was last seen in a system call.
bool has_faulted_last(const Holder& holder, std::span<const TouchSample> samples) {
  for (const TouchSample& sample : samples | std::views::reverse) {
    if (sample.is_sighting()) return false;
    if (sample.holder.is_like(holder)) return true;
  }
  return true;
}

// Null if nothing shows who has filled a large range that has no samples.
Holder filler_of(LedgerEntries entries, LedgerEntries range, std::span<const TouchSample> samples,
                 const LostBytes& lost) {
  const LedgerEntry* const below = growing_neighbour(entries, range, -1);
  if (Holder holder = below != nullptr ? holder_between_samples(range, samples) : Holder()) {
    return holder;
  }
  // realloc() moves a large block without faults, and its line goes on filling it at the top.
  const LedgerEntry* const above = growing_neighbour(entries, range, 1);
  const auto moved = above != nullptr ? lost.find(above->holder.key()) : lost.end();
  const bool has_moved = moved != lost.end() && moved->second >= least_filled_by_kernel;
  if (has_moved && has_faulted_last(above->holder, samples)) return above->holder;
  if (Holder caller = holder_in_system_call(range, samples)) return caller;
  return below != nullptr && below->had_no_fault ? below->holder : Holder();  // Its call goes on.
}

void give_open_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                      const LostBytes& lost) {
  for (const LedgerEntries range : open_ranges_of(entries)) {
    const bool is_large = range.size() * chunk_bytes >= least_filled_by_kernel;
    Holder holder;
    if (is_large) holder = filler_of(entries, range, samples, lost);
    for (const int step : {-1, 1}) {
      const LedgerEntry* const neighbour = growing_neighbour(entries, range, step);
      if (!is_large && !holder && neighbour != nullptr) holder = neighbour->holder;
    }
    if (!holder) continue;
    for (LedgerEntry& entry : range) {
      give(entry, holder);
      entry.had_no_fault = is_large;
    }
  }
}

}  // namespace

uint64_t Holder::key() const { return stack->user_frames > 0 ? stack->user_hash : stack->hash; }

bool PageLedger::has(Address address) const {
  return find_chunk(entries(), chunk_at(address)) != nullptr;
}

void PageLedger::start_with(const ResidentPages& pages, const Holder& holder) {
  entries_.clear();
  for (const ResidentPages::Chunk& chunk : pages.chunks) entries_.push_back({chunk, holder, old});
}

void PageLedger::update(const ResidentPages& pages, std::span<const TouchSample> as_sampled,
                        const PageLedger* parent) {
  std::vector<Entry> before = std::exchange(entries_, {});
  entries_.reserve(pages.chunks.size());
  auto known = before.begin();
  for (const ResidentPages::Chunk& chunk : pages.chunks) {
    while (known != before.end() && known->chunk.number < chunk.number) ++known;
    const bool is_known = known != before.end() && known->chunk.number == chunk.number;
    Entry& entry = entries_.emplace_back(Entry{chunk});
    // A chunk that has more than doubled is mostly new.
    if (!is_known || chunk.bytes > 2 * known->chunk.bytes) continue;
    entry.holder = std::exchange(known->holder, {});
    entry.had_no_fault = known->had_no_fault;
    entry.age = std::min<uint8_t>(known->age + 1, old);
  }

  LostBytes lost;
  for (const Entry& left : before) {
    if (left.holder) lost[left.holder.key()] += left.chunk.bytes;
  }
  for (const auto& [time, touch, holder] : as_sampled) {
    const bool stands_for_much = touch.kind == Touch::Kind::SpacedFault ||
                                 (touch.kind == Touch::Kind::AnyFault && starts_huge_page(touch));
    if (stands_for_much && find_chunk(entries(), chunk_at(touch.address)) == nullptr) {
      lost[holder.key()] += bytes_swept_before(touch);
    }
  }

  std::vector<TouchSample> samples = with_callers_filled_in(entries_, as_sampled);
  drop_sightings_in_faults(samples);
  for (const Claim& claim : claims_of(entries_, samples)) apply_claim(entries_, claim);
  give_to_nearest_samples(entries_, samples);
  for (Entry& entry : entries_) {
    if (entry.holder || parent == nullptr) continue;
    if (const Entry* const inherited = find_chunk(parent->entries(), entry.chunk.number)) {
      entry.holder = inherited->holder;
    }
  }
  give_open_ranges(entries_, samples, lost);
}

}  // namespace hotline
