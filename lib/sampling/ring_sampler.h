#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "sampling/bpf/bpf_channel.h"
#include "sampling/counters/counter_factory.h"
#include "sampling/interpreter/interpreter_reader.h"
#include "sampling/kernel_names.h"
#include "sampling/rings/doorbell.h"
#include "sampling/rings/event_queue.h"
#include "sampling/rings/time_order.h"
#include "sampling/sampler.h"
#include "sampling/sleep/sleep_reader.h"
#include "sampling/sleep/sleep_tracker.h"
#include "sampling/sleep/switch_watch.h"
#include "sampling/threads/followed_threads.h"
#include "sampling/threads/stray_search.h"

namespace hotline {

// Both samplers. They use the same counters, and hear of mappings and threads through
// the same perf rings; with `bpf`, samples and sleeps come through its ring instead.
class RingSampler : public Sampler {
 public:
  RingSampler(Access& access, const Machine& machine, const SamplerOptions& options,
              SamplerSetup setup, std::optional<BpfChannel> bpf, Doorbell doorbell);
  ~RingSampler() override;

  Result<pid_t> follow(pid_t pid, FollowFrom from) override;
  void unfollow(pid_t pid) override;
  void watch_interpreter(pid_t pid, const InterpreterWatch& watch) override;
  void forget_interpreter(pid_t pid) override;
  void request_snapshot(pid_t pid, pid_t tid) override;
  std::vector<Event> take(Duration timeout, Pace pace) override;
  std::vector<Event> finish() override;
  std::optional<std::string> kernel_function_at(Address address) override;
  SamplerSetup setup() const override;
  SamplerTotals totals() const override;

 private:
  void start_watching_sleep(size_t cpu_count);
  void drain_until_stopped();
  void stop_drain_thread();
  bool must_heed_rings() const;
  Duration time_between_drains(bool has_news) const;

  void drain();
  void receive_from_perf(Bytes bytes);
  void receive_from_bpf(Bytes bytes);
  void receive(Record record);
  void pass_on(Record& record);
  void greet_adopted_threads();

  void read_sleepers();
  std::optional<Event> read_sleeper(ThreadId id);

  const Duration latency_;
  const SamplerSetup setup_;
  const Doorbell doorbell_;
  EventQueue queue_;
  std::atomic<Pace> pace_ = Pace::Prompt;  // Of the latest take().

  mutable std::mutex mutex_;  // Guards all below. The drain thread holds it unless it sleeps.
  std::optional<BpfChannel> bpf_;
  CounterFactory factory_;
  FollowedThreads threads_;
  StraySearch strays_{threads_, std::bind_front(&EventQueue::push, &queue_)};
  InterpreterReaders interpreters_;
  SleepReader sleep_reader_;
  std::optional<SleepTracker> sleeps_;     // Only for wall-clock time...
  std::unique_ptr<SwitchWatch> switches_;  // ...and so is this.
  TimeOrder order_;
  Timestamp drained_until_;
  uint64_t reported_lost_ = 0;
  uint64_t throttles_ = 0;
  bool stopping_ = false;

  KernelNames kernel_names_;  // The other thread's alone, so it takes no lock.
  std::thread drain_thread_;
};

}  // namespace hotline
