#include "runtimes/pools/launch_history.h"

#include <utility>

namespace hotline {
namespace {

constexpr uint64_t shortest_mean_run = 8;
constexpr uint64_t samples_per_excursion = 200;  // Half of the 1% that may be wrong.
constexpr size_t most_bodies = 4096;

}  // namespace

void LaunchHistory::add(SiteId site, BodyId body) {
  if (records_.size() >= most_bodies && !records_.contains(body)) records_.clear();
  Record& record = records_[body];
  ++record.samples;
  if (record.last && record.last != site) {
    ++record.switches;
    if (record.before_last == site) ++record.excursions;
  }
  record.before_last = std::exchange(record.last, site);
}

bool LaunchHistory::is_steady(BodyId body) const {
  const auto found = records_.find(body);
  if (found == records_.end()) return false;
  const Record& record = found->second;
  return record.samples >= shortest_mean_run * (record.switches + 1) &&
         record.samples >= samples_per_excursion * record.excursions;
}

}  // namespace hotline
