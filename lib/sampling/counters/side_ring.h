#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "access/task_stat.h"
#include "sampling/counters/counter_set.h"
#include "sampling/counters/fault_runs.h"
#include "sampling/counters/fault_storm.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/rings/record.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/rings/stack_keeper.h"

namespace hotline {

// A ring for one kind of SideSample. A thread can fault a million times a second, so a ring of
// faults has three ways to spare it:
//
// - It gets its room back slowly. The kernel drops a sample that has none before it copies a stack.
// - Its counters can pause, as even a dropped sample adds a fifth to the cost of a fault.
// - It is read by a timer while samples come fast, as waking us costs more than a sample. O_ASYNC
//   would not do for that: it signals each dropped sample too.
class SideRing {
 public:
  struct Contents {
    SideSample::Kind kind = SideSample::Kind::Event;
    uint32_t index = 0;          // See SideSample.
    double most_per_second = 0;  // 0 for no limit.

    bool has_stacks() const { return SideSample::has_stack(kind); }
  };
  // `record` holds a Sample, which belongs in `side`. Returns whether the thread's next samples may
  // wait a few milliseconds to be read.
  using Visitor = std::function<bool(Record record, SideSample side)>;

  // `owner` is a dummy event, so that the ring outlives the counters that write to it. The rings of
  // one CPU or thread share their `storm`.
  SideRing(UniqueFd owner, PerfRing ring, Contents contents, std::shared_ptr<FaultStorm> storm,
           const RingPoller& poller);

  // How much of the stack its counters may copy.
  uint32_t stack_bytes() const;
  // Adds `counter` to `set`, writing to this ring.
  Result<void> connect(Result<UniqueFd> counter, const std::shared_ptr<CounterSet>& set);

  // Returns how many samples of a further event were lost. Faults are dropped by design.
  uint64_t read(const Visitor& visit, StackKeeper& keeper, Timestamp now);
  bool has_news() const { return ring_.has_news(); }
  bool needs_timer() const { return !is_polled_; }
  // Gives back the room that it has earned in that time. Returns whether it has all of it again.
  bool release(double seconds);

  const FaultStorm& storm() const { return *storm_; }
  // Whether its samples are not worth their cost in the present storm.
  bool should_pause() const;
  // One ring tells the storm the count of the thread that it watches.
  bool watches_storm() const { return contents_.kind == SideSample::Kind::AnyFault; }
  void watch_storm(Timestamp now);
  bool is_paused() const { return is_paused_; }
  void set_paused(bool paused);

 private:
  struct Watched {
    explicit Watched(ThreadId id) : thread(id.pid, id.tid), process(id.pid) {}

    TaskStatFile thread;
    TaskStatFile process;
  };

  size_t sample_bytes() const;

  const RingPoller& poller_;
  UniqueFd owner_;
  PerfRing ring_;
  Contents contents_;
  std::shared_ptr<FaultStorm> storm_;
  std::vector<std::weak_ptr<CounterSet>> writers_;

  std::optional<Watched> watched_;
  FaultRuns runs_;
  uint64_t dropped_ = 0;  // Since its last sample.
  Timestamp last_sample_;
  Timestamp can_wait_until_;
  bool is_polled_ = true;
  bool is_paused_ = false;
};

}  // namespace hotline
