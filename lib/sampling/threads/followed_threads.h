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

// How a thread came to be followed. The threads and processes that it starts get the same.
struct Attachment {
  pid_t root = 0;  // The argument of the follow() that led here.
  CounterPlan plan;
};

// A process of which some records are missing, so it must be looked up in /proc.
struct RecordGap {
  pid_t pid = 0;
  Attachment attachment;
  // The thread that ran without counters. Empty if the cause is a full ring.
  std::optional<pid_t> late_thread;
};

// Knows every followed thread, and the one set of counters whose records count for it.
//
// A thread that starts while we attach may have inherited all, some or none of its parent's
// counters, and the kernel does not say which. So it gets its own, and accept() drops the records
// of the inherited ones.
class FollowedThreads {
 public:
  FollowedThreads(CounterFactory& factory, bool shares_cgroups)
      : factory_(factory), cgroups_(factory, shares_cgroups) {}

  // As Sampler::follow(). `catch_up` must pass all records written so far to accept().
  Result<pid_t> follow(pid_t pid, FollowFrom from, const std::function<void()>& catch_up);
  void unfollow(pid_t pid);
  // Gives counters to a running thread, and says whether it is followed now.
  bool add_late(ThreadId id, const Attachment& attachment);
  // The attachment for a child process that was found in /proc, with no record of its start.
  std::optional<Attachment> attachment_for_child(pid_t pid, const Attachment& of_parent);
  // Gives their own counters to the processes that have moved out of a sampled cgroup.
  void check_cgroups();
  // Whether some process has counters on only some CPUs.
  bool may_move_out_of_sight() const;
  // Gives new counters to the processes that may now run on CPUs where they have none. Says whether
  // there were any. They may have run there already, and written no records.
  bool follow_to_new_cpus();
  bool samples_cgroups() const { return !cgroups_.empty(); }
  // Turns the kernel's records of switches off, or on again.
  void record_switches(bool wanted);
  // As CounterSet::signal_samples(), for all counters of the main event.
  size_t signal_samples(bool wanted);
  void stop();

  // Must see each record, in time order. Returns false for a duplicate, and for a record of an
  // unrelated process in a sampled cgroup. A thread's exit may be accepted twice.
  bool accept(const Record& record);
  bool contains(pid_t tid) const { return threads_.contains(tid); }

  // The threads that were already running when we began to follow them, since the last call.
  std::vector<ThreadId> take_newly_attached() { return std::exchange(newly_attached_, {}); }
  std::vector<RecordGap> take_gaps() { return std::exchange(gaps_, {}); }

  // Calls PerfRing::drain() on every perf ring.
  bool drain_rings(const RecordVisitor& visit);
  CounterReading read_counters() const;
  UnsampledWeights take_unsampled();
  // Why some new thread is not followed.
  const std::optional<Error>& last_failure() const { return failure_; }

 private:
  // The counters that we opened on one thread. Its descendants may have inherited them.
  struct Source {
    Attachment attachment;
    ThreadCounters own;
    Timestamp opened;
    bool may_be_forking = false;  // Its thread was running when the counters were opened.
    bool is_replaced = false;     // Some thread that has these counters has got others since.
    uint64_t added_count = 0;     // How much of their count has gone into `unsampled_`.

    CounterReading read() const;
    // Whether a child that was forked at `time` may have failed to inherit these counters. Call it
    // for each fork, in time order.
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

  Result<CounterPlan> plan_for(pid_t pid, const std::vector<pid_t>& threads,
                               const std::vector<int>& also_on = {});
  bool lacks_cpus(const Source& source) const;
  void close_replaced();
  bool is_duplicate_or_foreign(const Record& record) const;
  std::map<pid_t, std::vector<pid_t>> threads_by_process() const;
  pid_t root_for(pid_t pid) const;
  Result<void> add(ThreadId id, const Attachment& attachment, FollowFrom from);
  void add_thread_of_sample(const Record& sample);
  void on_start(const Event& event, pid_t parent);
  void on_exit(pid_t tid);
  void on_exec(pid_t pid);
  void forget(pid_t tid);
  void close(Sources::iterator source);
  void recover_from_loss();
  void add_count_to_unsampled(Source& source);
  void subtract_from_unsampled(const Record& record);

  CounterFactory& factory_;
  SampledCgroups cgroups_;
  Sources sources_;
  HashMap<pid_t, Thread> threads_;
  CounterReading closed_;         // What the closed counters had counted.
  uint64_t rejected_weight_ = 0;  // The total weight of the samples that accept() has rejected.
  UnsampledWeights unsampled_;
  std::vector<ThreadId> newly_attached_;
  std::vector<RecordGap> gaps_;
  std::optional<Error> failure_;
  bool records_switches_ = true;
  bool stopped_ = false;
};

}  // namespace hotline
