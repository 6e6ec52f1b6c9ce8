#include "recorder/memory/unsampled_ranges.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/hash_map.h"
#include "base/memory_map.h"

namespace hotline {
namespace {

// A smaller range without a sample has more likely been missed than filled by a system call.
constexpr uint64_t least_filled_by_kernel = uint64_t{4} << 20;

bool adjoin(const LedgerEntry& one, const LedgerEntry& other) {
  return one.chunk.mapping == other.chunk.mapping &&
         distance_between(one.chunk.number, other.chunk.number) == 1;
}

// A block that lay there before, or ends there in another mapping, is not the range's own.
bool is_just_below(const TouchSample& fault, LedgerEntries entries, LedgerEntries range) {
  const uint64_t start = range.front().chunk.number * ResidentPages::chunk_bytes;
  if (fault.is_sighting() || start - fault.touch.address.value() >= 2 * huge_page_bytes()) {
    return false;
  }
  // NumPy's advice to use huge pages leaves the header's page in a mapping of its own.
  const LedgerEntry* const next = find_chunk(entries, chunk_at(fault.touch.address + page_size()));
  return entry_of(entries, fault.touch) != nullptr && next != nullptr &&
         next->chunk.mapping == range.front().chunk.mapping;
}

bool is_just_above(const Touch& fault, LedgerEntries range) {
  const uint64_t end = (range.back().chunk.number + 1) * ResidentPages::chunk_bytes;
  return fault.address.value() - end < 2 * huge_page_bytes();
}

// Who was in a system call while the range was filled. Nobody, unless most sightings agree. Filling
// takes long, so a sighting counts for more with each one that its thread has had in a row there.
Holder holder_in_system_call(LedgerEntries entries, LedgerEntries range,
                             std::span<const TouchSample> samples) {
  struct Tally {
    Holder holder;
    size_t votes = 0;
  };
  std::map<uint64_t, Tally> callers;  // By Holder::key().
  std::map<pid_t, Tally> calls;       // By thread. Each sighting in a row is one vote.
  bool follows_header = false;
  for (const TouchSample& sample : samples) {
    Tally& call = calls[sample.holder.thread->tid()];
    if (!sample.is_sighting() || !call.holder.is_like(sample.holder)) call = {sample.holder};
    if (sample.is_sighting()) {
      // malloc() has just written its header, so any earlier call was for another buffer.
      if (follows_header) callers.clear();
      Tally& caller = callers[sample.holder.key()];
      caller = {sample.holder, caller.votes + ++call.votes};
    }
    follows_header = is_just_below(sample, entries, range);
  }
  size_t votes = 0;
  for (const Tally& caller : callers | std::views::values) votes += caller.votes;
  for (const Tally& caller : callers | std::views::values) {
    if (4 * caller.votes >= 3 * votes) return caller.holder;
  }
  return {};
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

// Whether another line may have been in a long system call since the holder's last sample. One that
// has many more faults than sightings was only seen getting its own memory.
bool has_system_call_after(const Holder& holder, std::span<const TouchSample> samples) {
  constexpr int faults_per_sighting = 3;
  HashMap<uint64_t, int> evidence;  // By Holder::key().
  for (const TouchSample& sample : samples | std::views::reverse) {
    if (sample.holder.is_like(holder)) break;
    evidence[sample.holder.key()] += sample.is_sighting() ? faults_per_sighting : -1;
  }
  return std::ranges::any_of(evidence, [](const auto& line) { return line.second > 0; });
}

// Who is filling the memory that follows the range. The scan may have been too early to find that.
Holder holder_above(LedgerEntries entries, LedgerEntries range,
                    std::span<const TouchSample> samples) {
  if (const LedgerEntry* const above = growing_neighbour(entries, range, 1)) return above->holder;
  HashSet<pid_t> scanned;  // Threads of which the scan has found a later fault.
  for (const TouchSample& sample : samples | std::views::reverse) {
    const pid_t tid = sample.holder.thread->tid();
    if (entry_of(entries, sample.touch) != nullptr) scanned.insert(tid);
    if (is_just_above(sample.touch, range) && !scanned.contains(tid)) return sample.holder;
  }
  return {};
}

// The kernel puts a new block next to the last. So a range that lies amid one line's faults was
// filled no earlier than the first of those, and most likely by that line.
std::optional<size_t> first_fault_around(LedgerEntries range,
                                         std::span<const TouchSample> samples) {
  const uint64_t start = range.front().chunk.number * ResidentPages::chunk_bytes;
  const auto below = std::ranges::find_if(samples, [&](const TouchSample& each) {
    return start - each.touch.address.value() < 2 * huge_page_bytes();
  });
  const auto above = std::ranges::find_if(
      samples, [&](const TouchSample& each) { return is_just_above(each.touch, range); });
  if (below == samples.end() || above == samples.end() || !below->holder.is_like(above->holder))
    return std::nullopt;
  return std::min(below, above) - samples.begin();
}

// Null if nothing shows who has filled a large range that has no samples.
Holder filler_of(LedgerEntries entries, LedgerEntries range, std::span<const TouchSample> samples,
                 const LostBytes& lost) {
  // realloc() moves a large block without faults, and its line goes on filling it at the top.
  Holder above = holder_above(entries, range, samples);
  const auto moved = above ? lost.find(above.key()) : lost.end();
  // A line that has lost far less than the range cannot have moved it there.
  const uint64_t least_lost =
      std::max(least_filled_by_kernel, range.size() * ResidentPages::chunk_bytes / 4);
  const bool has_moved = moved != lost.end() && moved->second >= least_lost;
  if (has_moved && !has_system_call_after(above, samples)) return above;
  const std::optional<size_t> around = first_fault_around(range, samples);
  if (Holder caller = holder_in_system_call(entries, range, samples.subspan(around.value_or(0))))
    return caller;
  if (around) return samples[*around].holder;
  const LedgerEntry* const below = growing_neighbour(entries, range, -1);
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
