#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sampling/backend/backend.h"
#include "sampling/counters/counter_factory.h"
#include "sampling/cpu_time/cpu_time_tracker.h"
#include "sampling/cpu_time/stolen_time.h"
#include "sampling/drain/deep_stack_reader.h"
#include "sampling/drain/event_queue.h"
#include "sampling/drain/record_sorter.h"
#include "sampling/drain/sample_signals.h"
#include "sampling/drain/snapshot_repeater.h"
#include "sampling/drain/stall_watch.h"
#include "sampling/interpreter/interpreter_reader.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/rings/stack_keeper.h"
#include "sampling/sampler.h"
#include "sampling/sleep/sleep_reader.h"
#include "sampling/sleep/sleep_tracker.h"
#include "sampling/sleep/switch_source.h"
#include "sampling/threads/followed_threads.h"
#include "sampling/threads/proc_rescan.h"

namespace hotline {

// Turns the kernel's records into events:
//
//   rings -> receive() -> RecordSorter -> deliver() -> EventQueue
//
// It has no thread and no lock. ThreadedSampler supplies both.
class RingReader final : private RecordSink {
 public:
  RingReader(Access& access, const Machine& machine, const SamplerOptions& options,
             SamplerSetup setup, std::unique_ptr<Backend> backend, const RingPoller& poller,
             EventQueue& queue);

  // See Sampler for these.
  Result<pid_t> follow(pid_t pid, FollowFrom from);
  void unfollow(pid_t pid);
  void watch_interpreter(pid_t pid, const InterpreterWatch& watch);
  void forget_interpreter(pid_t pid);
  void watch_deep_stack(pid_t tid, const TargetMemory& memory, Address top) {
    if (threads_.contains(tid)) deep_stacks_.watch(tid, memory, top);  // It may have ended.
  }
  void set_stack_top(pid_t tid, Address top) {
    top ? stack_keeper_.lower(tid, top) : stack_keeper_.forget(tid);
  }
  // Adds what this class knows how to read to a sample that no back end has seen.
  void add_reads(Event& event);
  void add_snapshot(Event event) { sorter_.add({.event = std::move(event)}); }
  void repeat_snapshots(std::vector<SnapshotRepeater::Sleeper> sleepers, Duration interval) {
    snapshots_.watch(std::move(sleepers), interval, Clock::now());
  }
  void finish();
  SamplerSetup setup() const;
  SamplerTotals totals() const;
  UnsampledWeights take_unsampled() { return threads_.take_unsampled(); }

  void prepare_drain_thread() const { backend_->prepare_drain_thread(); }
  // Empties the rings, and polls sleeping threads and cgroups if that is due. Returns the time up
  // to which events have been queued.
  Timestamp drain_and_poll();
  // When drain_and_poll() must be called again, even if no record has come.
  Timestamp next_poll() const {
    return std::min({next_sleep_read_, factory_.side_counters().next_drain(),
                     cpu_time_ ? cpu_time_->next_watch() : Timestamp::max()});
  }
  // For the drain thread, after drain_and_poll().
  WaitPolicy prepare_to_wait();
  // Where targets have run since the last drain. Only rings of CPUs tell.
  std::vector<int> busy_cpus() const { return factory_.busy_cpus(); }

 private:
  void drain();
  void receive_from_perf_ring(Bytes bytes);
  void receive(Record&& record) override;
  void receive(const Switch& change) override;
  bool receive_side_sample(Record record, SideSample side);
  void deliver(Record& record);

  void follow_to_new_cpus(Timestamp now);
  void start_timing_attached_threads();
  void add_stack_reads(Event& event);
  void read_sleepers();

  const SamplerSetup setup_;
  const std::unique_ptr<Backend> backend_;
  EventQueue& queue_;

  CounterFactory factory_;
  FollowedThreads threads_;
  ProcRescan rescan_{threads_, std::bind_front(&EventQueue::push, &queue_)};
  SampleSignals signals_{threads_};
  Timestamp next_cgroup_check_;
  Timestamp next_affinity_check_;

  StackKeeper stack_keeper_;
  InterpreterReaders interpreters_;
  DeepStackReader deep_stacks_;
  RecordSorter sorter_;
  Timestamp drained_until_;
  std::optional<Timestamp> planned_read_;
  StallWatch stalls_{Clock::now()};
  uint64_t reported_lost_ = 0;
  uint64_t throttles_ = 0;
  const StolenTime stolen_before_ = StolenTime::read();

  std::optional<CpuTimeTracker> cpu_time_;  // Only if samples do not show all CPU time.

  SleepReader sleep_reader_;
  SnapshotRepeater snapshots_;
  // These are set only for wall-clock time.
  std::optional<SleepTracker> sleeps_;
  std::unique_ptr<SwitchSource> switches_;
  Timestamp next_sleep_read_ = Timestamp::max();
};

}  // namespace hotline
