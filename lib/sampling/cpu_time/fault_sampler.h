#pragma once

#include <sys/types.h>

#include <optional>
#include <utility>

#include "access/access.h"
#include "sampling/event.h"
#include "sampling/rings/perf_ring.h"

namespace hotline {

// Samples one page fault of a thread on request. A fault has user registers, so this needs no
// privilege. The thread's other faults cost it nothing.
class FaultSampler {
 public:
  // Nothing if the thread is gone, or if there is no descriptor or lockable memory to spare.
  static std::optional<FaultSampler> open(Access& access, pid_t tid);

  // Has the thread's next fault sampled.
  void arm();
  // The sample, if the thread has faulted since arm().
  std::optional<Event> take();

 private:
  FaultSampler(UniqueFd counter, PerfRing ring)
      : counter_(std::move(counter)), ring_(std::move(ring)) {}

  UniqueFd counter_;
  PerfRing ring_;
  bool is_armed_ = false;
};

}  // namespace hotline
