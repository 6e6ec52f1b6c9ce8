#include "recorder/memory/small_arrays.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/hash_map.h"

namespace hotline {
namespace {

Address start_of(const LedgerEntry& entry) {
  return Address(entry.chunk.number * ResidentPages::chunk_bytes);
}

// `faults` are in the order of their addresses. Only whole huge pages count, as the small ones at
// the ends may be a neighbour's.
bool has_later_fault(const Sweep& sweep, std::span<const TouchSample* const> faults) {
  const uint64_t huge = huge_page_bytes();
  const auto from = [&](Address address) {
    return std::ranges::lower_bound(faults, address - address.value() % huge, {},
                                    [](const TouchSample* fault) { return fault->touch.address; });
  };
  const auto first = from(sweep.range.start + (huge - 1));
  return std::any_of(first, std::max(first, from(sweep.range.end)), [&](const TouchSample* fault) {
    return fault->time > sweep.end && fault->holder.thread->tid() == sweep.holder.thread->tid();
  });
}

bool is_open(const LedgerEntry& entry) { return !entry.holder || entry.holder.is_unplaced(); }

// A mapping that may be one small array.
struct Array {
  LedgerEntries entries;

  // Its ends can have gone to its neighbours.
  const LedgerEntry& middle() const { return entries[entries.size() / 2]; }
  uint64_t distance_to(const Array& other) const {
    return distance_between(middle().chunk.number, other.middle().chunk.number);
  }
};

// Most arrays of a line are sampled. If many are not, something else has filled them, such as
// read().
void give_to_nearest_arrays(std::vector<Array>& arrays) {
  std::ranges::sort(arrays, {}, [](const Array& array) { return array.middle().chunk.number; });
  std::vector<Array> placed;
  std::vector<Array> open;
  for (const Array& array : arrays) {
    if (!array.middle().had_no_fault) (is_open(array.middle()) ? open : placed).push_back(array);
  }
  if (3 * placed.size() < 2 * arrays.size()) return;
  auto nearest = placed.begin();
  for (const Array& array : open) {
    while (nearest + 1 != placed.end() &&
           array.distance_to(nearest[1]) < array.distance_to(*nearest))
      ++nearest;
    for (LedgerEntry& entry : array.entries) {
      if (is_open(entry)) entry.give_to(nearest->middle().holder);
    }
  }
}

}  // namespace

std::vector<Sweep> sweeps_in(std::span<const LedgerEntry> entries) {
  std::vector<Sweep> sweeps;
  for_each_stretch(
      entries, std::mem_fn(&LedgerEntry::swept), [&](std::span<const LedgerEntry> run) {
        if (run.front().swept == Timestamp()) return;
        sweeps.push_back(
            {run.front().swept,
             run.front().holder,
             {start_of(run.front()), start_of(run.back()) + ResidentPages::chunk_bytes}});
      });
  return sweeps;
}

void forget_remnants(LedgerEntries entries, std::span<const Sweep> sweeps,
                     std::span<const TouchSample> faults, std::vector<TouchSample>& samples) {
  std::vector<const TouchSample*> by_address;
  for (const TouchSample& fault : faults) {
    if (!fault.is_sighting() && !fault.is_run()) by_address.push_back(&fault);
  }
  std::ranges::sort(by_address, {}, [](const TouchSample* fault) { return fault->touch.address; });
  std::set<Timestamp> freed;
  for (const Sweep& sweep : sweeps) {
    if (has_later_fault(sweep, by_address)) freed.insert(sweep.end);
  }

  HashMap<const LedgerEntry*, Timestamp> forgotten;
  for_each_stretch(entries, std::mem_fn(&LedgerEntry::swept), [&](LedgerEntries run) {
    const Timestamp swept = run.front().swept;
    if (!freed.contains(swept) || !is_small(run)) return;
    for (LedgerEntry& entry : run) {
      entry.give_to({});
      forgotten[&entry] = swept;
    }
  });
  std::erase_if(samples, [&](const TouchSample& sample) {
    const auto found = forgotten.find(entry_of(entries, sample.touch));
    return found != forgotten.end() && sample.time <= found->second;
  });
}

void give_to_arrays_of_like_size(LedgerEntries entries) {
  std::multimap<size_t, Array> by_size;
  const auto mapping_of = [](const LedgerEntry& entry) { return entry.chunk.mapping; };
  for_each_stretch(entries, mapping_of, [&](LedgerEntries run) {
    const bool has_huge_page = run.size() * ResidentPages::chunk_bytes > huge_page_bytes();
    if (has_huge_page && is_small(run)) by_size.emplace(run.size(), Array{run});
  });
  // Equal arrays can differ by a chunk, depending on where they start.
  for (auto first = by_size.begin(); first != by_size.end();) {
    std::vector<Array> like;
    for (const auto end = by_size.upper_bound(first->first + 1); first != end; ++first) {
      like.push_back(first->second);
    }
    give_to_nearest_arrays(like);
  }
}

}  // namespace hotline
