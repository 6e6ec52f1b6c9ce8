#include "recorder/memory/even_shares.h"

#include <map>
#include <ranges>
#include <tuple>

namespace hotline {
namespace {

// Short enough that what was freed in one place does not spoil the sums elsewhere.
constexpr uint64_t most_chunks_in_a_range = 256;

// Only spaced samples tell whose it is, if anything does.
bool is_new_estimate(const LedgerEntry& entry) {
  return entry.age == 0 && entry.swept == Timestamp() && entry.ran == Timestamp();
}

void deal_out(LedgerEntries range, const auto& samples) {
  uint64_t resident = 0;
  for (const LedgerEntry& entry : range) resident += entry.chunk.bytes;
  uint64_t touched = 0;
  for (const TouchSample* const sample : samples) touched += bytes_swept_before(sample->touch);
  // One sample more or less at each end is chance.
  if (distance_between(touched, resident) > 2 * bytes_swept_before({})) return;

  uint64_t dealt = 0;
  size_t next = 0;
  for (const TouchSample* const sample : samples) {
    dealt += bytes_swept_before(sample->touch);
    for (; next < (range.size() * dealt + touched / 2) / touched; ++next) {
      range[next].give_to(sample->holder);
    }
  }
}

}  // namespace

void give_even_shares(LedgerEntries entries, std::span<const TouchSample> samples) {
  std::multimap<const LedgerEntry*, const TouchSample*> spaced;
  for (const TouchSample& sample : samples) {
    if (sample.touch.kind == Touch::Kind::SpacedFault) {
      spaced.emplace(entry_of(entries, sample.touch), &sample);
    }
  }
  const auto range_of = [&](const LedgerEntry& entry) {
    const uint64_t chunks_missing_below = entry.chunk.number - (&entry - entries.data());
    return std::tuple(is_new_estimate(entry), entry.chunk.mapping, chunks_missing_below,
                      entry.chunk.number / most_chunks_in_a_range);
  };
  for_each_stretch(entries, range_of, [&](LedgerEntries range) {
    if (!is_new_estimate(range.front())) return;
    deal_out(range, std::ranges::subrange(spaced.lower_bound(&range.front()),
                                          spaced.upper_bound(&range.back())) |
                        std::views::values);
  });
}

}  // namespace hotline
