#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "sampling/rings/record.h"

namespace hotline {

// Tells whether one CPU is busy with page faults of small pages, which spaced samples show well
// enough. The end of such a storm must be known at once, as huge pages may follow. No sample
// reports it, so the count of the faulting thread is watched.
class FaultStorm {
 public:
  void add_spaced_sample(ThreadId thread);
  // Whose count add_count() wants, if anyone's.
  std::optional<ThreadId> watched() const { return watched_; }
  // `faults` is the thread's total, which includes those in system calls.
  void add_count(uint64_t faults, Timestamp now);

  bool is_raging() const;

 private:
  struct Count {
    uint64_t faults = 0;
    Timestamp time;
  };

  std::optional<ThreadId> watched_;
  std::optional<Count> last_count_;
  uint64_t unsampled_faults_ = 0;  // Since the last spaced sample.
  int strength_ = 0;               // Spaced samples, of which each lull leaves half.
};

}  // namespace hotline
