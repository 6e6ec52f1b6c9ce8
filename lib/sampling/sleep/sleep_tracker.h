#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "sampling/rings/record.h"

namespace hotline {

// Turns sleep into samples. A SwitchSource reports how long each thread slept, but only some sleeps
// get a stack: the SleepReader, which runs at intervals, catches all long sleeps and a few short
// ones, and the BPF program catches a random share. To keep the totals right, a sleep with a stack
// also stands for some of those without. Waiting for a CPU after being preempted is not sleep.
class SleepTracker {
 public:
  // Where the stacks of sleeps come from.
  enum class Stacks {
    FromReader,    // Only from the SleepReader.
    AlsoAtSwitch,  // The back end also copies some as the thread goes to sleep.
  };

  // Each sample's weight is a multiple of `period`.
  SleepTracker(Duration period, Stacks stacks, std::function<void(Event)> deliver);

  // How often threads_to_read() is to be called.
  Duration read_interval() const { return read_interval_; }

  // Only these threads' sleep counts, and only from `since` on. A thread starts out awake.
  void add(ThreadId id, Timestamp since);
  void forget(pid_t tid) { threads_.erase(tid); }

  // Switches may be noted in any order. advance_to() applies those up to `time`.
  void note(const Switch& change);
  void advance_to(Timestamp time);
  // Gives the stack in which a thread sleeps at `time`. Call advance_to(time) first. The switch
  // that began the sleep may be noted later.
  void set_stack(pid_t tid, Timestamp time, Sample stack);
  // Has the process's sleeping threads read again, as when its interpreter has just been found.
  void forget_stacks_of(pid_t pid);
  // Sets the state of a thread whose last switch was not recorded.
  void restart(ThreadId id, Timestamp now, bool is_asleep);
  // For a thread that may have woken without a record. If the same sleep is noted again, none of it
  // is lost or counted twice.
  void discard_current_sleep(pid_t tid) { threads_.at(tid).sleep.reset(); }

  // Reports the sleeps that have lasted a while, and returns the sleepers without a stack.
  std::vector<ThreadId> threads_to_read(Timestamp now);
  // Reports all that is left of a thread that exits.
  void end(pid_t tid, Timestamp time);
  // The same for every thread, sleeps in progress included.
  void flush(Timestamp now);

  std::vector<ThreadId> threads() const;
  bool is_asleep(pid_t tid) const { return threads_.at(tid).sleep.has_value(); }
  // All sleep that has been accounted for, with a sample or without.
  Duration total() const { return total_; }

 private:
  static constexpr size_t length_classes = 12;

  struct Sleep {
    Timestamp start;
    double chance_at_switch = 0;
    int reads = 0;
    bool is_timed = true;  // Otherwise the thread was only found asleep by a poll.
  };

  struct Thread {
    ThreadId id;
    std::optional<Sleep> sleep;
    Timestamp reported_until;
    std::optional<Sample> stack;
    Timestamp stack_taken;
    // Sleep that got no stack, and has not yet been added to a sleep that did. With the reader
    // alone, each doubling of a sleep's length has its own sum. Otherwise only the first is used.
    std::array<Duration, length_classes> stackless{};
    Duration remainder{};  // Less than a period, carried over to the thread's next sample.
  };

  void apply(const Switch& change);
  void account(Thread& thread, Timestamp until);
  void account_with_reader_alone(Thread& thread, Duration length, Timestamp until);
  void account_with_stacks_at_switches(Thread& thread, Duration length, Timestamp until);
  Duration share_of_stackless(const Thread& thread, Duration length) const;
  void deliver(Thread& thread, const std::optional<Sample>& stack, Duration weight, Timestamp time);

  const Duration period_;
  const Duration read_interval_;
  const Stacks stacks_;
  const std::function<void(Event)> deliver_;
  std::vector<Switch> switches_;
  size_t applied_ = 0;  // How many of `switches_` have been applied.
  bool sorted_ = true;
  HashMap<pid_t, Thread> threads_;
  Duration next_phase_{};
  Duration total_{};
};

}  // namespace hotline
