#include "sampling/rings/time_order.h"

#include <algorithm>

namespace hotline {

std::vector<Record> TimeOrder::end_round(Timestamp start) {
  if (pending_.empty()) return {};
  const auto time_of = [](const Record& record) { return record.event.time; };
  if (!std::ranges::is_sorted(pending_, {}, time_of)) {
    std::ranges::stable_sort(pending_, {}, time_of);
  }
  // What an earlier round saw is old enough too, should a time namespace shift our clock.
  const Timestamp horizon = std::max(start, newest_seen_);
  newest_seen_ = std::max(newest_seen_, time_of(pending_.back()));

  std::vector<Record> ready = std::exchange(pending_, {});
  const auto too_new = std::ranges::upper_bound(ready, horizon, {}, time_of);
  pending_.assign(std::move_iterator(too_new), std::move_iterator(ready.end()));
  ready.erase(too_new, ready.end());
  return ready;
}

}  // namespace hotline
