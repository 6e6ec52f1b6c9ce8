#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "sampling/counters/counter_set.h"
#include "sampling/counters/machine.h"
#include "sampling/counters/side_ring.h"
#include "sampling/sampler.h"

namespace hotline {

// The counters that take SideSamples: those of further events, and of page faults for --memory.
// With either back end they write to perf rings of their own, so that a storm of faults costs the
// main event no sample.
class SideCounters {
 public:
  // What was opened for one thread.
  struct OfThread {
    std::shared_ptr<CounterSet> counters = std::make_shared<CounterSet>();
    std::vector<std::shared_ptr<SideRing>> rings;  // Only if they are not the CPUs'.
  };

  SideCounters(Access& access, const Machine& machine, const SamplerOptions& options,
               const SamplerSetup& setup, const RingPoller& poller);

  // How many counters a thread gets for each of its main ones.
  size_t count() const { return streams_.size(); }
  // What is left of `lockable` bytes for the main rings.
  size_t left_of(size_t lockable) const;

  // `beside` is the request for the thread's main counter. Without `cpus` the thread gets rings of
  // its own, and `rings` is how many threads may want them.
  Result<OfThread> open(const CounterRequest& beside, const std::vector<int>& cpus, size_t rings,
                        size_t lockable);

  // Adds each CPU that has unread records, perhaps more than once.
  void find_busy_cpus(std::vector<int>& cpus) const;
  void drain(const SideRing::Visitor& visit, StackKeeper& keeper);
  // Pauses the counters that find huge pages where a storm has begun, and resumes them where it has
  // ended.
  void watch_storms(Timestamp now);
  // When those two must be called again, even if no record has come.
  Timestamp next_drain() const {
    return std::min(next_drain_, next_watch_.value_or(Timestamp::max()));
  }
  // Of further events. Faults are dropped by design.
  uint64_t lost_samples() const { return lost_samples_; }
  const std::vector<Advice>& advice() const { return advice_.points(); }

 private:
  struct Stream {
    SideRing::Contents contents;
    const CountedEvent* event = nullptr;
    CounterRequest request;
    size_t wanted_ring_bytes = 0;
  };

  std::shared_ptr<SideRing> open_ring(size_t stream, const CounterRequest& owner, size_t bytes,
                                      std::shared_ptr<FaultStorm> storm);
  std::shared_ptr<SideRing> cpu_ring(size_t stream, int cpu, size_t bytes);
  void pause_unless_too_costly(SideRing& ring, Timestamp now);

  Access& access_;
  const Machine& machine_;
  const RingPoller& poller_;
  std::vector<Stream> streams_;
  std::map<std::pair<size_t, int>, std::shared_ptr<SideRing>> cpu_rings_;  // By stream and CPU.
  std::map<int, std::shared_ptr<FaultStorm>> cpu_storms_;
  std::vector<std::weak_ptr<SideRing>> all_rings_;
  size_t waiting_rings_ = 0;  // Those that are yet to get all their room back.
  Timestamp drained_;
  Timestamp next_drain_ = Timestamp::max();
  std::optional<Timestamp> next_watch_;  // Of storms, while there are any.
  Timestamp next_pause_;
  uint64_t lost_samples_ = 0;
  AdviceList advice_;
};

}  // namespace hotline
