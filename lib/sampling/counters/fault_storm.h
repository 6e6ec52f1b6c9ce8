#pragma once

#include <cstdint>
#include <optional>

#include "base/bounded_cache.h"
#include "base/clock.h"
#include "sampling/counters/growth_watch.h"
#include "sampling/rings/record.h"

namespace hotline {

// Tells whether one CPU is busy with page faults of small pages, which spaced samples show well
// enough. The end of such a storm must be known at once, as huge pages may follow. No sample
// reports it, so the counts of the faulting thread and its process are watched.
class FaultStorm {
 public:
  // Totals, which include the faults in system calls.
  struct Count {
    Timestamp time;
    uint64_t faults = 0;  // Of the watched thread.
    uint64_t faults_of_process = 0;
    uint64_t resident_pages = 0;
  };

  void add_spaced_sample(ThreadId thread);
  // Whose count add_count() wants, if anyone's.
  std::optional<ThreadId> watched() const { return watched_; }
  void add_count(const Count& count);

  bool is_raging() const;
  // Whether any of the processes that take turns on the CPU does; see GrowthWatch.
  bool grows_amid_temporaries() const { return counted_ < grows_until_; }

 private:
  std::optional<ThreadId> watched_;
  std::optional<Count> last_count_;
  uint64_t unsampled_faults_ = 0;  // Since the last spaced sample.
  int strength_ = 0;               // Spaced samples, of which each lull leaves half.
  BoundedCache<pid_t, GrowthWatch> growths_{32};
  Timestamp counted_;
  Timestamp grows_until_;
};

}  // namespace hotline
