#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "base/hash_map.h"
#include "sampling/counters/counter_factory.h"
#include "sampling/counters/sampled_cgroups.h"
#include "sampling/rings/record.h"
#include "sampling/sampler.h"

namespace hotline {

// What a thread passes on to all that it starts.
struct Lineage {
  pid_t root = 0;  // The argument of the follow() that led here.
  CounterPlan plan;
};

// A process in which something may have gone unrecorded.
struct BlindSpot {
  pid_t pid = 0;
  Lineage lineage;
  std::optional<pid_t> newcomer;  // The thread that ran without counters, unless records were lost.
};

// Knows every followed thread, and the one set of counters that speaks for it.
//
// A thread that starts while we attach may have inherited all, some or none of its parent's
// counters, and the kernel does not say which. So it gets its own, and admit() drops what comes
// from the others.
class FollowedThreads {
 public:
  explicit FollowedThreads(CounterFactory& factory) : factory_(factory), cgroups_(factory) {}

  // As Sampler::follow(). `catch_up` must pass all records written so far to admit().
  Result<pid_t> follow(pid_t pid, FollowFrom from, const std::function<void()>& catch_up);
  void unfollow(pid_t pid);
  // Gives counters to a running thread, and says whether it is followed now.
  bool add_late(ThreadId id, const Lineage& lineage);
  // For a running process whose start went unrecorded.
  std::optional<Lineage> late_lineage(pid_t pid, const Lineage& of_parent);
  // Gives their own counters to the processes that have moved out of a sampled cgroup.
  void check_cgroups();
  bool samples_cgroups() const { return !cgroups_.empty(); }
  // Turns the kernel's records of switches off, or on again.
  void record_switches(bool wanted);
  void stop();

  // Takes each record in time order. False for one that repeats another, or is of a stranger in a
  // sampled cgroup. A thread's exit may pass twice.
  bool admit(const Record& record);
  bool contains(pid_t tid) const { return threads_.contains(tid); }

  // The threads that have come to be followed since the last call, other than from their start.
  std::vector<ThreadId> take_adopted() { return std::exchange(adopted_, {}); }
  std::vector<BlindSpot> take_blind_spots() { return std::exchange(blind_spots_, {}); }

  // As PerfRing::drain().
  bool drain_rings(const RecordVisitor& visit);
  CounterReading read_counters() const;
  // Why some new thread is not followed.
  const std::optional<Error>& last_failure() const { return failure_; }

 private:
  struct Source {
    Lineage lineage;
    ThreadCounters own;
    Timestamp opened;
    bool may_be_forking = false;  // Its thread was running when the counters were opened.

    // Takes each of its threads' forks, in time order.
    bool may_have_missed_fork_at(Timestamp time);
  };
  using Sources = std::list<Source>;

  struct Thread {
    pid_t pid = 0;
    Sources::iterator source;
    pid_t parent = 0;  // The thread whose counters it has inherited.
    bool is_pinned = false;
    UniqueFd pin;
  };

  Result<CounterPlan> plan_for(pid_t pid, size_t threads);
  bool is_unwanted(const Record& record) const;
  std::map<pid_t, std::vector<pid_t>> threads_by_process() const;
  pid_t root_for(pid_t pid) const;
  Result<void> add(ThreadId id, const Lineage& lineage, FollowFrom from);
  void recognise_heir(const Record& sample);
  void on_start(const Event& event, pid_t parent);
  void on_exit(pid_t tid);
  void on_exec(pid_t pid);
  void forget(pid_t tid);
  void close(Sources::iterator source);
  void recover_from_loss();

  CounterFactory& factory_;
  SampledCgroups cgroups_;
  Sources sources_;
  HashMap<pid_t, Thread> threads_;
  CounterReading closed_;        // What the closed counters had counted.
  uint64_t refused_weight_ = 0;  // Of the samples that admit() has refused.
  std::vector<ThreadId> adopted_;
  std::vector<BlindSpot> blind_spots_;
  std::optional<Error> failure_;
  bool records_switches_ = true;
  bool stopped_ = false;
};

}  // namespace hotline
