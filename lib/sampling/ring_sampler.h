#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "sampling/bpf_channel.h"
#include "sampling/counter_factory.h"
#include "sampling/doorbell.h"
#include "sampling/event_queue.h"
#include "sampling/followed_threads.h"
#include "sampling/interpreter_reader.h"
#include "sampling/sampler.h"
#include "sampling/sleep_reader.h"
#include "sampling/sleep_tracker.h"
#include "sampling/time_order.h"

namespace hotline {

// Both samplers. They use the same counters, and hear of mappings, threads and switches through
// the same perf rings; with `bpf`, the samples come through its ring instead.
class RingSampler : public Sampler {
 public:
  RingSampler(Access& access, Machine machine, const SamplerOptions& options, SamplerSetup setup,
              std::optional<BpfChannel> bpf, Doorbell doorbell);
  ~RingSampler() override;

  Result<void> follow(pid_t pid, FollowFrom from) override;
  void unfollow(pid_t pid) override;
  void watch_interpreter(pid_t pid, const InterpreterWatch& watch) override;
  void forget_interpreter(pid_t pid) override;
  void request_snapshot(pid_t pid, pid_t tid) override;
  std::vector<Event> take(Duration timeout) override;
  std::vector<Event> finish() override;
  SamplerSetup setup() const override;
  SamplerTotals totals() const override;

 private:
  std::optional<SleepTracker> make_sleep_tracker(const SamplerOptions& options);
  void drain_until_stopped();
  void stop_drain_thread();
  bool must_heed_rings() const;

  void drain();
  void receive_from_perf(Bytes bytes);
  void receive(Record record);
  void pass_on(Record& record);
  void greet_adopted_threads();

  void read_sleepers(Timestamp now);
  std::optional<Event> read_sleeper(ThreadId id);
  void check_sleep(ThreadId id);

  const Duration latency_;
  const SamplerSetup setup_;
  const Doorbell doorbell_;
  EventQueue queue_;

  mutable std::mutex mutex_;  // Guards all below. The drain thread holds it unless it sleeps.
  std::optional<BpfChannel> bpf_;
  CounterFactory factory_;
  FollowedThreads threads_;
  InterpreterReaders interpreters_;
  SleepReader sleep_reader_;
  std::optional<SleepTracker> sleeps_;  // Only for wall-clock time.
  TimeOrder order_;
  Timestamp drained_until_;
  uint64_t reported_lost_ = 0;
  uint64_t throttles_ = 0;
  bool stopping_ = false;

  std::thread drain_thread_;
};

}  // namespace hotline
