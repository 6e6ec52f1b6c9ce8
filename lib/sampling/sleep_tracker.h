#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "sampling/record.h"

namespace hotline {

// Turns sleep into samples. Switch records say exactly how long each thread slept, but only some
// sleeps get a stack: the BPF program takes a share of them, and a reader that looks at intervals
// finds all long ones. So a sleep with a stack stands for its length divided by its chance of
// having one. Waiting for a CPU after being preempted is not sleep.
class SleepTracker {
 public:
  struct Hooks {
    std::function<void(Event)> deliver;
    std::function<bool(pid_t tid)> is_followed;
    // Turns the BPF program's stacks on or off for a thread. Empty without BPF.
    std::function<void(pid_t tid, bool wanted)> ask_for_stacks;
  };

  // Samples weigh whole periods.
  SleepTracker(Duration period, Hooks hooks);

  // How often threads_to_read() is to be called.
  Duration read_interval() const { return read_interval_; }

  // In any order. It takes effect in advance_to().
  void note(const Switch& change);
  void advance_to(Timestamp time);
  // Where a thread sleeps at the time that has been advanced to, or is about to.
  void set_stack(pid_t tid, Sample stack);
  // Has the process's sleepers read afresh, as more can be read of them now.
  void forget_stacks_of(pid_t pid);
  // For a thread whose last switch was not recorded.
  void restart(ThreadId id, std::optional<Timestamp> asleep_since);

  // Reports the sleeps that have lasted a while, and returns the sleepers without a stack.
  std::vector<ThreadId> threads_to_read(Timestamp now);
  // Reports all sleeps in progress.
  void flush(Timestamp now);

  std::vector<ThreadId> threads() const;
  // All sleep that has been accounted for, with a sample or without.
  Duration total() const { return total_; }

 private:
  struct Sleep {
    Timestamp start;
    Timestamp reported_until;
    double chance_from_bpf = 0;
    int reads = 0;
  };

  struct Thread {
    ThreadId id;
    std::optional<Sleep> sleep;
    std::optional<Sample> stack;
    Timestamp previous_sleep;
    Duration unseen{};     // Sleep without a stack, less what others have stood in for.
    Duration remainder{};  // Less than a period, which the next sample takes along.
  };

  Thread& thread_of(ThreadId id);
  void apply(const Switch& change);
  void account(Thread& thread, Timestamp until);
  Duration share_of_unseen(const Thread& thread, Duration length) const;
  void deliver(Thread& thread, const std::optional<Sample>& stack, Duration weight, Timestamp time);

  const Duration period_;
  const Duration read_interval_;
  const Hooks hooks_;
  std::vector<Switch> switches_;
  size_t applied_ = 0;  // How many of them.
  bool sorted_ = true;
  HashMap<pid_t, Thread> threads_;
  Duration total_{};
};

}  // namespace hotline
