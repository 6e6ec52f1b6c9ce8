#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "sampling/counters/counter_set.h"
#include "sampling/counters/machine.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/rings/record.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/sampler.h"

namespace hotline {

// The counters that take SideSamples: those of further events, and of page faults for --memory.
// With either back end they write to perf rings of their own, so that a storm of faults costs the
// main event no sample.
//
// A thread can fault a million times a second. What limits the samples then is how fast a ring gets
// its room back: the kernel drops a sample for which there is none, before it copies the stack.
class SideCounters {
 public:
  struct Ring;
  // What was opened for one thread.
  struct OfThread {
    CounterSet counters;
    std::vector<std::shared_ptr<Ring>> rings;  // Only if they are not the CPUs'.
  };
  // `record` holds a Sample, which belongs in `side`.
  using Visitor = std::function<void(Record record, SideSample side)>;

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

  void drain(const Visitor& visit);
  // When drain() must be called again, even if no record has come.
  Timestamp next_drain() const { return next_drain_; }
  // Of further events. Faults are dropped by design.
  uint64_t lost_samples() const { return lost_samples_; }
  const std::vector<Advice>& advice() const { return advice_.points(); }

 private:
  struct Stream {
    SideSample::Kind kind = SideSample::Kind::Event;
    uint32_t index = 0;  // See SideSample.
    const CountedEvent* event = nullptr;
    CounterRequest request;
    size_t wanted_ring_bytes = 0;
    double most_per_second = 0;  // In one ring; 0 for no limit.
  };

  std::shared_ptr<Ring> open_ring(size_t stream, const CounterRequest& owner, size_t bytes);
  std::shared_ptr<Ring> ring_for(size_t stream, const CounterRequest& request, size_t bytes,
                                 OfThread& thread);
  void read(Ring& ring, const Visitor& visit);

  Access& access_;
  const Machine& machine_;
  const RingPoller& poller_;
  std::vector<Stream> streams_;
  std::map<std::pair<size_t, int>, std::shared_ptr<Ring>> cpu_rings_;  // By stream and CPU.
  std::vector<std::weak_ptr<Ring>> all_rings_;
  size_t waiting_rings_ = 0;  // Those that are yet to get all their room back.
  Timestamp drained_;
  Timestamp next_drain_ = Timestamp::max();
  uint64_t lost_samples_ = 0;
  AdviceList advice_;
};

}  // namespace hotline
