#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "sampling/counters/counter_set.h"
#include "sampling/counters/machine.h"
#include "sampling/counters/side_counters.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/rings/ring_sizes.h"
#include "sampling/sampler.h"

namespace hotline {

// The kernel cannot give one ring to a counter that is both inherited and free to change CPUs.
enum class RingLayout {
  // A ring for each CPU, and a counter for each thread and CPU. New threads inherit the counters.
  PerCpu,
  // A ring and a counter for each thread. That takes far fewer counters, but a new thread is not
  // sampled until we have read the record of its start.
  PerThread,
};

// What a back end wants from the counters.
struct CounterOutput {
  bool copies_stack = false;        // Whether each sample copies the stack to the perf ring.
  bool has_switch_records = false;  // Whether wall-clock time needs a record of each switch.
  int program = CounterSet::none;   // A BPF program to run at each overflow instead.
};

struct CgroupCounters {
  explicit CgroupCounters(std::string path) : folder(std::move(path)) {}

  std::string folder;
  CounterSet counters{CounterSet::Subject::Cgroup};
  std::vector<int> cpus;  // Those that have a counter.
};

// How a thread is counted.
struct CounterPlan {
  RingLayout layout = RingLayout::PerCpu;
  // Where it may run, in rising order. In the layout PerCpu, it is not counted anywhere else.
  std::vector<int> cpus;
  // If set, the cgroup's counters take the thread's samples, and its own write only side-band
  // records.
  std::shared_ptr<const CgroupCounters> cgroup;

  bool is_inherited() const { return layout == RingLayout::PerCpu; }
};

// What was opened for one thread.
struct ThreadCounters {
  CounterSet counters;
  CounterSet switches;           // Separate, so that their records can be turned off.
  std::optional<PerfRing> ring;  // Only in the layout PerThread.
  SideCounters::OfThread side;

  CounterReading read() const {
    return counters.read() += {.lost_records = switches.read().lost_records};
  }
};

// Opens counters and rings within the limits of descriptors and locked memory.
class CounterFactory {
 public:
  CounterFactory(Access& access, Machine machine, const SamplerOptions& options,
                 const SamplerSetup& setup, const CounterOutput& output, const RingPoller& poller);

  const Machine& machine() const { return machine_; }
  // PerCpu if the limits leave room for this many more threads on these CPUs, or else PerThread.
  Result<RingLayout> choose_layout(size_t threads, const std::vector<int>& cpus);
  // Counters that are running, or will be from exec() on. Fails with ESRCH if the thread is gone.
  Result<ThreadCounters> open(pid_t tid, const CounterPlan& plan, FollowFrom from);
  // Adds running counters for the process's whole cgroup on those of the CPUs that have none yet.
  // choose_layout() must have opened their rings.
  Result<void> count_cgroup_of(pid_t pid, const std::vector<int>& cpus, CgroupCounters& cgroup);

  // When a parent hands the CPU to its child, the kernel saves work by swapping their inherited
  // counters. If the child then exits, the parent loses its progress towards its next sample. While
  // the returned descriptor is open, the kernel does not swap this thread's counters.
  UniqueFd pin_counters_to(pid_t tid);

  SideCounters& side_counters() { return side_; }
  const SideCounters& side_counters() const { return side_; }
  // Calls PerfRing::drain() on each per-CPU ring.
  bool drain_cpu_rings(const RecordVisitor& visit);
  // Those with unread records in any ring, the side rings included. A CPU may come more than once.
  std::vector<int> busy_cpus() const;
  // Of the smallest ring.
  Duration time_until_full() const { return time_until_full_; }
  const std::string& fix_for_short_copies() const { return fix_for_short_copies_; }
  bool has_thread_rings() const { return thread_ring_bytes_ != 0; }
  const std::vector<Advice>& advice() const { return advice_.points(); }

 private:
  // A dummy event owns the ring, so that the ring outlives the counters that write to it.
  struct CpuRing {
    UniqueFd owner;
    PerfRing ring;
  };

  size_t share_of_memory(size_t rings, size_t cpus) const;
  CounterRequest request_for(pid_t tid) const;
  CounterRequest on_cpu(CounterRequest request, int cpu);
  int program_for(const CounterRequest& request) const;
  bool open_cpu_rings(const std::vector<int>& cpus);
  Result<void> add_switch_counter(ThreadCounters& thread, const CounterRequest& beside, int ring);
  Result<ThreadCounters> open_on_each_cpu(CounterRequest request, const std::vector<int>& cpus);
  Result<ThreadCounters> open_with_own_ring(CounterRequest request, size_t ring_bytes);
  Result<ThreadCounters> open_with_largest_ring(const CounterRequest& request);
  Result<void> add_side_counters(ThreadCounters& thread, const CounterRequest& beside,
                                 const CounterPlan& plan);
  void note_ring_size(size_t bytes);

  Access& access_;
  const Machine machine_;
  const CountedEvent& event_;
  const CounterRequest request_;
  RingTraffic traffic_;
  const int program_;
  const RingPoller& poller_;
  SideCounters side_;

  std::map<int, CpuRing> cpu_rings_;  // By CPU. Each is opened at its first use.
  size_t thread_ring_bytes_ = 0;
  size_t expected_thread_rings_ = 1;
  Duration time_until_full_ = Duration::max();
  std::string fix_for_short_copies_;
  AdviceList advice_;
};

}  // namespace hotline
