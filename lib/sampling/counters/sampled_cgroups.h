#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "sampling/counters/counter_factory.h"

namespace hotline {

// Samples whole cgroups. A thread's own counter starts at zero, so a thread that lives for less
// than a period is never sampled. A cgroup's counters keep running from one thread to the next, so
// they cover short threads too.
class SampledCgroups {
 public:
  // See SamplerOptions::shares_cgroups.
  SampledCgroups(CounterFactory& factory, bool shares_cgroups)
      : shares_cgroups_(shares_cgroups), factory_(factory) {}

  // The running counters of the process's cgroup, on these CPUs at least. Null unless they are
  // permitted, and the cgroup holds only the process, its descendants, its ancestors (a job's
  // script) and the profiler.
  std::shared_ptr<const CgroupCounters> find_or_open(pid_t pid, const std::vector<int>& cpus);
  // Closes the cgroups that no CounterPlan refers to any more.
  void close_unused();
  void stop() const;
  // As CounterSet::signal_samples().
  size_t signal_samples(bool wanted);

  bool empty() const { return cgroups_.empty(); }
  bool contains(uint64_t counter_id) const;
  CounterReading read() const;

 private:
  const bool shares_cgroups_;
  CounterFactory& factory_;
  std::vector<std::shared_ptr<CgroupCounters>> cgroups_;
  CounterReading closed_;
};

}  // namespace hotline
