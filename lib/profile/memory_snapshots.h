#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "profile/usage.h"

namespace hotline {

// Who held the resident memory of some processes, at several moments. Unlike time, that does not
// add up over the moments, so it is kept apart from a profile's values.
template <class Holder>
class BasicMemorySeries {
 public:
  struct Holding {
    Holder holder{};
    uint64_t bytes = 0;
  };
  struct Snapshot {
    WallClock::time_point time;
    WallSpan span;  // It is the largest of those that were taken in this span.
    std::vector<Holding> holdings;

    uint64_t total() const {
      uint64_t sum = 0;
      for (const Holding& holding : holdings) sum += holding.bytes;
      return sum;
    }
  };

  static constexpr size_t most_snapshots = 32;

  // They may come in any order. When there are too many, the two neighbours that span the least
  // time are joined, and the larger stands for both. So the peak always stays.
  void add(Snapshot snapshot) {
    const auto place = std::ranges::upper_bound(snapshots_, snapshot.time, {}, &Snapshot::time);
    snapshots_.insert(place, std::move(snapshot));
    if (snapshots_.size() <= most_snapshots) return;
    const auto both = [](auto first) { return WallSpan{first[0].span.start, first[1].span.end}; };
    auto first = snapshots_.begin();
    for (auto each = first; each + 1 != snapshots_.end(); ++each) {
      if (both(each).length() < both(first).length()) first = each;
    }
    first[0].span = first[1].span = both(first);
    snapshots_.erase(first[0].total() > first[1].total() ? first + 1 : first);
  }

  // The last snapshot has held until this time.
  void extend_to(WallClock::time_point time) {
    if (!snapshots_.empty())
      snapshots_.back().span.end = std::max(snapshots_.back().span.end, time);
  }

  // In time order.
  std::span<const Snapshot> snapshots() const { return snapshots_; }

 private:
  std::vector<Snapshot> snapshots_;
};

// In a profile, a holder is an index into Profile::entries().
using MemorySeries = BasicMemorySeries<uint32_t>;
// By a number that stands for the processes and their recorder. One job's successive windows have
// the same number; ranks with a recorder each have different ones.
using MemorySeriesMap = std::map<uint64_t, MemorySeries>;

// When the sum over all series was largest, and the snapshots that held then.
struct MemoryPeak {
  WallClock::time_point time;
  uint64_t bytes = 0;
  std::vector<const MemorySeries::Snapshot*> snapshots;
};

MemoryPeak peak_of(const MemorySeriesMap& memory);

}  // namespace hotline
