#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "sampling/bpf/bpf_channel.h"
#include "sampling/counters/counter_set.h"
#include "sampling/counters/machine.h"
#include "sampling/rings/doorbell.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/rings/ring_sizes.h"
#include "sampling/sampler.h"

namespace hotline {

// The kernel cannot give one ring to a counter that is both inherited and free to change CPUs.
enum class RingLayout {
  PerCpu,  // A counter for each thread and CPU. New threads inherit them from their first moment.
  PerThread,  // Far fewer counters, but a new thread gets its own only once we have heard of it.
};

struct CgroupCounters {
  CgroupCounters(std::string path, CounterSet set)
      : folder(std::move(path)), counters(std::move(set)) {}

  std::string folder;
  CounterSet counters;
};

// How a thread is counted.
struct CounterPlan {
  RingLayout layout = RingLayout::PerCpu;
  // If set, these take its samples, and its own counters only report changes.
  std::shared_ptr<const CgroupCounters> cgroup;

  bool is_inherited() const { return layout == RingLayout::PerCpu; }
};

// What was opened for one thread.
struct ThreadCounters {
  CounterSet counters;
  CounterSet switches;           // Apart, so that their records can be turned off.
  std::optional<PerfRing> ring;  // Only in the layout PerThread.

  CounterReading read() const {
    return counters.read() += {.lost_records = switches.read().lost_records};
  }
};

// Opens counters and rings within the limits of descriptors and locked memory.
class CounterFactory {
 public:
  // `bpf` takes the samples, unless it is null.
  CounterFactory(Access& access, Machine machine, const SamplerOptions& options,
                 const SamplerSetup& setup, const BpfChannel* bpf, const Doorbell& doorbell);

  // The better layout that has room for this many more threads.
  Result<RingLayout> choose_layout(size_t threads);
  // Counters that are running, or will be from exec() on. Fails with ESRCH if the thread is gone.
  Result<ThreadCounters> open(pid_t tid, const CounterPlan& plan, FollowFrom from);
  // Running counters that write to the rings of the layout PerCpu.
  Result<CounterSet> open_for_cgroup_of(pid_t pid);

  // The kernel swaps the inherited counters of parent and child when one hands the CPU to the
  // other, so a brief child takes the parent's progress towards its next sample to the grave. While
  // the descriptor that this returns is open, the thread keeps its own.
  UniqueFd pin_counters_to(pid_t tid);

  // As PerfRing::drain().
  bool drain_cpu_rings(const RecordVisitor& visit);
  // Whether some ring could overflow if it were read only once per latency.
  bool has_tight_rings() const { return has_tight_rings_; }
  bool has_thread_rings() const { return thread_ring_bytes_ != 0; }
  const std::vector<Advice>& advice() const { return advice_.points(); }

 private:
  // An event that counts nothing owns it, so that counters can come and go.
  struct CpuRing {
    int cpu = 0;
    UniqueFd owner;
    PerfRing ring;
  };

  size_t share_of_memory(size_t rings) const;
  int program_for(const CounterRequest& request) const;
  bool open_cpu_rings();
  Result<void> add_switch_counter(ThreadCounters& thread, const CounterRequest& beside, int ring);
  Result<ThreadCounters> open_on_each_cpu(CounterRequest request);
  Result<ThreadCounters> open_with_own_ring(CounterRequest request, size_t ring_bytes);
  Result<ThreadCounters> open_with_largest_ring(const CounterRequest& request);
  void note_ring_size(size_t bytes);

  Access& access_;
  const Machine machine_;
  const CountedEvent& event_;
  const CounterRequest request_;
  const RingTraffic traffic_;
  const BpfChannel* const bpf_;
  const Doorbell& doorbell_;

  std::vector<CpuRing> cpu_rings_;  // Opened at their first use.
  size_t thread_ring_bytes_ = 0;
  bool has_tight_rings_ = false;
  AdviceList advice_;
};

}  // namespace hotline
