#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bounded_cache.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Where a sample in the interpreter cannot be completed, the frames that were read a moment later
// can stand in for it. Reads favour some lines and miss others, so this limits how much time moves.
class StandInQuota {
 public:
  // For each sample that shows the interpreter itself at work at a line.
  void count_sample_at(const PythonSite& site) { account_of(site).may_gain += 2; }

  // `sampled` has no `call` if the sample does not show its line. `may_be_waiting` says that the
  // read may have found the thread asleep or in a native call.
  bool allows(const PythonSite& sampled, const PythonSite& read, bool may_be_waiting) {
    if (sampled.call && account_of(sampled).may_lose == 0) return false;
    if (may_be_waiting && account_of(read).may_gain == 0) return false;
    if (sampled.call) --account_of(sampled).may_lose;
    if (may_be_waiting) --account_of(read).may_gain;
    ++account_of(read).may_lose;
    return true;
  }

 private:
  struct Account {
    uint64_t may_lose = 3;  // So a line ends up at most three samples short.
    uint64_t may_gain = 2;  // So a line that sleeps does not collect the interpreter's time.
  };

  Account& account_of(const PythonSite& site) {
    return accounts_.get(site.line_hash(), [] { return Account(); });
  }

  BoundedCache<size_t, Account> accounts_{8192};
};

}  // namespace hotline
