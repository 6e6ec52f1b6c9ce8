#pragma once

#include <deque>
#include <map>
#include <optional>

#include "attribution/launch_history.h"
#include "attribution/rule.h"
#include "attribution/work_history.h"

namespace hotline {

// A stack that passes through a thread pool.
struct PoolStack {
  bool is_worker = false;  // The pool started this thread; otherwise the thread called the pool.
  Stack entry;             // Up to the outermost frame of the pool.
  Stack body;              // Up to the outermost frame of the work that the pool runs, if any.
  RegionWork functions;    // From there on.
};

// The rule for "[worker]". It puts the work of a pool's thread under the stack that launched it,
// where that is proven: exactly one other thread is seen at one call site both before and after the
// work, it runs the same body there, LaunchHistory shows that it rarely leaves a site unseen, and
// WorkHistory does not show that the work is another site's.
class WorkerPools final : public AttributionRule {
 public:
  WorkerPools(StackTable& stacks, bool keeps_internals)
      : stacks_(stacks), keeps_internals_(keeps_internals) {}

  void learn(const Observation& observation) override;
  void thread_ended(ProcessId process, pid_t tid, Timestamp time) override;
  void process_ended(ProcessId process, Timestamp time) override;
  Duration delay_for(const Observation& observation) override;
  void apply(Observation& observation) override;
  void forget_before(Timestamp time) override;
  void request_snapshots(Timestamp now, SnapshotRequests& requests) override;

 private:
  // Where a launcher was at one time.
  struct Sighting {
    Timestamp time;
    Stack pool_entry;  // Null outside a parallel region.
    SiteId site{};
    BodyId body = BodyId::Unknown;

    bool may_have_launched(const PoolStack& work) const;
  };
  // A thread that has called a pool.
  struct Launcher {
    std::deque<Sighting> sightings;
    LaunchHistory history;
    WorkHistory own_work;
    bool has_ended = false;

    void saw_outside_regions(Timestamp time);
    void saw_in_region(Timestamp time, const PoolStack& pool);
    // Null unless the work belongs to another site than the one that it was at just before `time`.
    Stack other_site_of(const PoolStack& work, Timestamp time) const;
  };
  struct Pools {
    std::map<pid_t, Launcher> launchers;
    Timestamp last_work;
    Timestamp asked_after_work;  // What `last_work` was when snapshots were last requested.
    std::optional<Timestamp> ended;
  };
  struct Launch {
    pid_t tid = 0;
    Stack site;  // Up to the call into the pool.
  };

  const std::optional<PoolStack>& pool_stack_of(const Stack& stack);
  static std::optional<Launch> launch_of(const Pools& pools, const PoolStack& work, Timestamp time);

  StackTable& stacks_;
  bool keeps_internals_;
  BoundedCache<Stack, std::optional<PoolStack>> pool_stacks_{size_t{1} << 11};
  std::map<ProcessId, Pools> processes_;
};

}  // namespace hotline
