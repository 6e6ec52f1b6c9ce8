#pragma once

#include <cstdint>
#include <utility>

#include "base/bounded_cache.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Where a sample in the interpreter cannot be completed, the frames that were read a moment later
// can stand in for it. But reads also find threads asleep and in native calls, and those lines must
// not collect the interpreter's time. So a line gets at most one stand-in more than it has such
// samples of its own.
class StandInQuota {
 public:
  void count_sample_at(const PythonSite& site) { ++balance_of(site); }

  bool take_for(const PythonSite& site) {
    int64_t& balance = balance_of(site);
    if (balance < 0) return false;
    --balance;
    return true;
  }

 private:
  int64_t& balance_of(const PythonSite& site) {
    return balances_.get({site.code, site.line()}, [] { return int64_t{0}; });
  }

  BoundedCache<std::pair<CodeId, uint32_t>, int64_t> balances_{4096};
};

}  // namespace hotline
