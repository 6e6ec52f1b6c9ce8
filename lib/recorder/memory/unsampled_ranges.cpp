#include "recorder/memory/unsampled_ranges.h"

#include <ranges>
#include <vector>

namespace hotline {
namespace {

// A smaller range without a sample has more likely been missed than filled by a system call.
constexpr uint64_t least_filled_by_kernel = uint64_t{4} << 20;

bool adjoin(const LedgerEntry& one, const LedgerEntry& other) {
  return one.chunk.mapping == other.chunk.mapping &&
         distance_between(one.chunk.number, other.chunk.number) == 1;
}

bool is_just_below(const TouchSample& fault, LedgerEntries range) {
  const uint64_t start = range.front().chunk.number * ResidentPages::chunk_bytes;
  return !fault.is_sighting() && start - fault.touch.address.value() < 2 * huge_page_bytes();
}

// An array's huge pages can all be filled between two samples. Then there is one in the small pages
// at its start, and enough time and dropped faults follow it. Null if there is no such sample.
Holder holder_between_samples(LedgerEntries range, std::span<const TouchSample> samples) {
  const uint64_t bytes = range.size() * ResidentPages::chunk_bytes;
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
  return next.holder && next.age < LedgerEntry::old && adjoin(end, next) ? &next : nullptr;
}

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

}  // namespace

void give_open_ranges(LedgerEntries entries, std::span<const TouchSample> samples,
                      const LostBytes& lost) {
  for (const LedgerEntries range : open_ranges_of(entries)) {
    const bool is_large = range.size() * ResidentPages::chunk_bytes >= least_filled_by_kernel;
    Holder holder;
    if (is_large) holder = filler_of(entries, range, samples, lost);
    for (const int step : {-1, 1}) {
      const LedgerEntry* const neighbour = growing_neighbour(entries, range, step);
      if (!is_large && !holder && neighbour != nullptr) holder = neighbour->holder;
    }
    if (!holder) continue;
    for (LedgerEntry& entry : range) {
      entry.give_to(holder);
      entry.had_no_fault = is_large;
    }
  }
}

}  // namespace hotline
