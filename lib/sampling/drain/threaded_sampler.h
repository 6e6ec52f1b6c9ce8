#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "sampling/backend/backend.h"
#include "sampling/drain/cpu_avoider.h"
#include "sampling/drain/event_queue.h"
#include "sampling/drain/ring_reader.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/sampler.h"

namespace hotline {

// Runs a RingReader on a thread of its own, the drain thread, so that the kernel's rings are
// emptied on time whatever the recorder is doing.
class ThreadedSampler final : public Sampler {
 public:
  ThreadedSampler(Access& access, const Machine& machine, const SamplerOptions& options,
                  SamplerSetup setup, std::unique_ptr<Backend> backend, RingPoller poller);
  ~ThreadedSampler() override;

  Result<pid_t> follow(pid_t pid, FollowFrom from) override;
  void unfollow(pid_t pid) override;
  void watch_interpreter(pid_t pid, const InterpreterWatch& watch) override;
  void forget_interpreter(pid_t pid) override;
  void watch_deep_stack(pid_t tid, const TargetMemory& memory, Address top) override;
  void set_stack_top(pid_t tid, Address top) override;
  void request_snapshot(pid_t pid, pid_t tid) override;
  std::vector<Event> take(Duration timeout, Duration batch_time) override;
  bool is_repetitive() const override { return is_repetitive_; }
  std::vector<Event> take_repetitions(Duration timeout, Duration batch_time) override;
  std::vector<Event> finish() override;
  std::optional<std::string> kernel_function_at(Address address) override;
  SamplerSetup setup() const override;
  SamplerTotals totals() const override;
  UnsampledWeights take_unsampled() override;

 private:
  struct Wait {
    WaitPolicy policy;
    Timestamp deadline;
    std::vector<int> busy_cpus;
  };

  bool add_snapshot(ThreadId id) ABSL_LOCKS_EXCLUDED(mutex_);
  void repeat_snapshots(std::vector<SnapshotRepeater::Sleeper> sleepers, Duration interval)
      ABSL_LOCKS_EXCLUDED(mutex_);
  std::vector<Event> hand_over(EventQueue::Batch batch);
  void drain_until_stopped() ABSL_LOCKS_EXCLUDED(mutex_);
  // Empties the rings, and says how to wait for the next time. Nothing once the thread must stop.
  std::optional<Wait> drain_once(bool is_urgent) ABSL_LOCKS_EXCLUDED(mutex_);
  void stop_drain_thread() ABSL_LOCKS_EXCLUDED(mutex_);

  // Both threads use these without the lock.
  const Duration latency_;
  // A new interpreter can fill tens of MB within the usual latency, before its frames are read.
  const bool is_news_urgent_;
  const RingPoller poller_;
  EventQueue queue_;
  std::atomic<Duration> batch_time_{};  // That of the latest take().

  // Only the recorder's thread uses these.
  const std::unique_ptr<KernelNames> kernel_names_;
  SleepReader snapshots_;
  CpuAvoider avoider_;
  bool is_repetitive_ = false;
  std::vector<SnapshotRepeater::Sleeper> sleepers_;  // The snapshots since the last take().

  // The drain thread holds the lock except while it waits.
  mutable Mutex mutex_;
  RingReader reader_ ABSL_GUARDED_BY(mutex_);
  Timestamp next_notification_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread drain_thread_;
};

}  // namespace hotline
