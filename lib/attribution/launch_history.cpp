#include "attribution/launch_history.h"

#include <utility>

namespace hotline {
namespace {

constexpr uint64_t shortest_mean_run = 8;
constexpr uint64_t samples_per_excursion = 200;  // Half of the 1% that may be wrong.
constexpr size_t most_remembered_launches = 8192;

}  // namespace

void LaunchHistory::Record::add(SiteId site) {
  ++samples;
  if (last && last != site) {
    ++switches;
    if (before_last == site) ++excursions;
  }
  before_last = std::exchange(last, site);
}

BodyId LaunchHistory::add(SiteId site, BodyId body) {
  if (records_.size() + bodies_.size() >= most_remembered_launches) *this = {};
  BodyId& known = bodies_[site];
  if (body != BodyId::Unknown) known = body;
  // A site whose body has never shown may be launching the same one as the site before it.
  if (known != BodyId::Unknown) last_body_ = known;
  if (last_body_ != BodyId::Unknown) records_[last_body_].add(site);
  records_[BodyId::Unknown].add(site);
  return known;
}

bool LaunchHistory::is_steady(BodyId body) const {
  const auto found = records_.find(body);
  if (found == records_.end()) return false;
  const Record& record = found->second;
  return record.samples >= shortest_mean_run * (record.switches + 1) &&
         record.samples >= samples_per_excursion * record.excursions;
}

}  // namespace hotline
