#include "attribution/work_history.h"

#include <algorithm>

namespace hotline {
namespace {

// Where so many samples are expected, chance gives none once in 3,000 times.
constexpr uint64_t least_expected_samples = 8;
constexpr size_t most_remembered_functions = 16384;

}  // namespace

void WorkHistory::add(SiteId site, const Stack& callers, const RegionWork& work) {
  if (samples_at_site_.size() >= most_remembered_functions) *this = {};
  const auto count = [&](FunctionId id) {
    Function& function = functions_[id];
    ++function.samples;
    function.last_site = callers;
    ++samples_at_site_[{site, id}];
  };
  count(work.body);
  std::ranges::for_each(work.callees, count);
}

Stack WorkHistory::site_instead_of(SiteId site, const RegionWork& work) const {
  const auto here = samples_at_site_.find({site, work.body});
  if (here == samples_at_site_.end()) return nullptr;
  const uint64_t anywhere = functions_.at(work.body).samples;
  for (const FunctionId id : work.callees) {
    const auto callee = functions_.find(id);
    if (callee != functions_.end() && !samples_at_site_.contains({site, id}) &&
        callee->second.samples * here->second >= least_expected_samples * anywhere) {
      return callee->second.last_site;
    }
  }
  return nullptr;
}

}  // namespace hotline
