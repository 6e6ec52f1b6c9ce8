#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "sampling/rings/record.h"

namespace hotline {

// Turns sleep into samples. A SwitchWatch says how long each thread slept, but only some
// sleeps get a stack: the BPF program takes a share of them, and a reader that looks at intervals
// finds all long ones. So a sleep with a stack stands for its length divided by its chance of
// having one. Waiting for a CPU after being preempted is not sleep.
class SleepTracker {
 public:
  enum class Stacks { FromReader, AlsoFromBpf };

  // Samples weigh whole periods.
  SleepTracker(Duration period, Stacks stacks, std::function<void(Event)> deliver);

  // How often threads_to_read() is to be called.
  Duration read_interval() const { return read_interval_; }

  // Only these threads' sleep counts, and only from `since` on. A thread starts out awake.
  void add(ThreadId id, Timestamp since);
  void forget(pid_t tid) { threads_.erase(tid); }

  // In any order. It takes effect in advance_to().
  void note(const Switch& change);
  void advance_to(Timestamp time);
  // Where a thread sleeps at `time`, which has been advanced to. Word of that sleep may yet come.
  void set_stack(pid_t tid, Timestamp time, Sample stack);
  // Has the process's sleepers read afresh, as more can be read of them now.
  void forget_stacks_of(pid_t pid);
  // For a thread whose last switch was not recorded.
  void restart(ThreadId id, Timestamp now, bool is_asleep);
  // For one that may have woken unrecorded. Nothing is lost if word comes that it sleeps on.
  void doubt_sleep(pid_t tid) { threads_.at(tid).sleep.reset(); }

  // Reports the sleeps that have lasted a while, and returns the sleepers without a stack.
  std::vector<ThreadId> threads_to_read(Timestamp now);
  // Reports all sleeps in progress.
  void flush(Timestamp now);

  std::vector<ThreadId> threads() const;
  bool is_asleep(pid_t tid) const { return threads_.at(tid).sleep.has_value(); }
  // All sleep that has been accounted for, with a sample or without.
  Duration total() const { return total_; }

 private:
  struct Sleep {
    Timestamp start;
    double chance_from_bpf = 0;
    int reads = 0;
  };

  struct Thread {
    ThreadId id;
    std::optional<Sleep> sleep;
    Timestamp reported_until;
    std::optional<Sample> stack;
    Timestamp stack_taken;
    Duration unseen{};     // Sleep without a stack, less what others have stood in for.
    Duration remainder{};  // Less than a period, which the next sample takes along.
  };

  void apply(const Switch& change);
  void account(Thread& thread, Timestamp until);
  Duration share_of_unseen(const Thread& thread, Duration length) const;
  void deliver(Thread& thread, const std::optional<Sample>& stack, Duration weight, Timestamp time);

  const Duration period_;
  const Duration read_interval_;
  const Stacks stacks_;
  const std::function<void(Event)> deliver_;
  std::vector<Switch> switches_;
  size_t applied_ = 0;  // How many of them.
  bool sorted_ = true;
  HashMap<pid_t, Thread> threads_;
  Duration next_phase_{};
  Duration total_{};
};

}  // namespace hotline
