#include "attribution/work_history.h"

#include <algorithm>

namespace hotline {
namespace {

// Where so many samples are expected, chance gives none once in 3,000 times.
constexpr uint64_t least_expected_samples = 8;
constexpr size_t most_remembered_functions = 16384;

template <class Key>
uint64_t samples_of(const HashMap<Key, uint64_t>& samples, const Key& key) {
  const auto found = samples.find(key);
  return found == samples.end() ? 0 : found->second;
}

}  // namespace

void WorkHistory::add(SiteId site, const RegionWork& work) {
  if (samples_at_site_.size() >= most_remembered_functions) *this = {};
  const auto count = [&](FunctionId function) {
    ++samples_[function];
    ++samples_at_site_[{site, function}];
  };
  count(work.body);
  std::ranges::for_each(work.callees, count);
}

bool WorkHistory::rules_out(SiteId site, const RegionWork& work) const {
  const uint64_t here = samples_of(samples_at_site_, {site, work.body});
  const uint64_t anywhere = samples_of(samples_, work.body);
  return here > 0 && std::ranges::any_of(work.callees, [&](FunctionId callee) {
           return !samples_at_site_.contains({site, callee}) &&
                  samples_of(samples_, callee) * here >= least_expected_samples * anywhere;
         });
}

}  // namespace hotline
