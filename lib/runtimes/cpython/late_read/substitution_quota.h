#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bounded_cache.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// If the callers of a sample in the interpreter are unknown, the frames that were read a moment
// later can be substituted for it. But reads find some lines more often than their share, such as
// one that sleeps, and never find others. This limits how many samples a line can gain or lose that
// way.
class SubstitutionQuota {
 public:
  // Call for each sample in the interpreter itself whose line is known.
  void count_sample_at(const PythonSite& site) { account_of(site).may_gain += 2; }

  // Whether the line `read` may take one more sample from the line `sampled`; if so, counts it.
  // `sampled` has no `call` if it is unknown. `may_be_waiting` says that the read may have found
  // the thread asleep or in a native call.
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
