#include "sampling/drain/record_sorter.h"

#include <algorithm>

namespace hotline {

std::vector<Record> RecordSorter::end_round(Timestamp start) {
  if (pending_.empty()) return {};
  const auto time_of = [](const Record& record) { return record.event.time; };
  if (!std::ranges::is_sorted(pending_, {}, time_of)) {
    std::ranges::stable_sort(pending_, {}, time_of);
  }
  // A time namespace can put our clock behind the kernel's. Records that an earlier round saw are
  // old enough whatever our clock says.
  const Timestamp horizon = std::max(start, newest_seen_);
  newest_seen_ = std::max(newest_seen_, time_of(pending_.back()));

  std::vector<Record> ready = std::exchange(pending_, {});
  const auto too_new = std::ranges::upper_bound(ready, horizon, {}, time_of);
  pending_.reserve(ready.size());  // Records are large, so growing by steps would be slow.
  pending_.assign(std::move_iterator(too_new), std::move_iterator(ready.end()));
  ready.erase(too_new, ready.end());
  return ready;
}

}  // namespace hotline
