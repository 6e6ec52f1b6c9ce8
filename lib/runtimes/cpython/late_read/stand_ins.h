#pragma once

#include <cstdint>

#include "base/bounded_cache.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Where a sample in the interpreter cannot be completed, the frames that were read a moment later
// can stand in for it. But frames that stand still may be asleep or in a native call, and those
// lines must not collect the interpreter's time. So a line gets two such stand-ins, and two more
// for each sample that shows the interpreter at work there.
class StandInQuota {
 public:
  void count_sample_at(const PythonSite& site) { balance_of(site) += allowance; }

  bool take_for(const PythonSite& site) {
    int64_t& balance = balance_of(site);
    if (balance == 0) return false;
    --balance;
    return true;
  }

 private:
  static constexpr int64_t allowance = 2;

  int64_t& balance_of(const PythonSite& site) {
    return balances_.get(site.line_hash(), [] { return allowance; });
  }

  BoundedCache<size_t, int64_t> balances_{4096};
};

}  // namespace hotline
