#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "sampling/bpf_channel.h"
#include "sampling/counter.h"
#include "sampling/doorbell.h"
#include "sampling/machine.h"
#include "sampling/perf_ring.h"
#include "sampling/ring_sizes.h"
#include "sampling/sampler.h"

namespace hotline {

// The kernel cannot give one ring to a counter that is both inherited and free to change CPUs.
enum class RingLayout {
  PerCpu,  // A counter for each thread and CPU. New threads inherit them from their first moment.
  PerThread,  // Far fewer counters, but a new thread gets its own only once we have heard of it.
};

// The counters that were opened for one thread.
struct ThreadCounters {
  std::vector<Counter> counters;
  std::optional<PerfRing> ring;  // Only in the layout PerThread.

  bool are_inherited() const { return !ring; }
  bool include(uint64_t counter_id) const;
};

// Opens counters and rings within the limits of descriptors and locked memory.
class CounterFactory {
 public:
  // `bpf` takes the samples, unless it is null.
  CounterFactory(Access& access, Machine machine, const SamplerOptions& options,
                 const SamplerSetup& setup, const BpfChannel* bpf, const Doorbell& doorbell);

  // The better layout that has room for this many more threads.
  Result<RingLayout> plan(size_t threads);
  // Counters that are running, or will be from exec() on. Fails with ESRCH if the thread is gone.
  Result<ThreadCounters> open(pid_t tid, RingLayout layout, FollowFrom from);

  std::vector<PerfRing>& cpu_rings() { return cpu_rings_; }
  // Whether some ring could overflow if it were read only once per latency.
  bool has_tight_rings() const { return has_tight_rings_; }
  const std::vector<Advice>& advice() const { return advice_.points(); }

 private:
  size_t share_of_memory(size_t rings) const;
  bool open_cpu_rings();
  Result<PerfRing> open_thread_ring(pid_t tid);
  Result<void> add_counter(CounterRequest request, const PerfRing& ring, ThreadCounters& thread);
  Result<void> add_counters(CounterRequest request, RingLayout layout, ThreadCounters& thread);

  Access& access_;
  const Machine machine_;
  const CountedEvent& event_;
  const CounterRequest request_;
  const RingTraffic traffic_;
  const BpfChannel* const bpf_;
  const Doorbell& doorbell_;

  std::vector<PerfRing> cpu_rings_;  // In the order of machine_.cpus; opened at their first use.
  size_t thread_ring_bytes_ = 0;
  bool has_tight_rings_ = false;
  AdviceList advice_;
};

}  // namespace hotline
