#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "runtimes/call.h"
#include "runtimes/pools/launch_history.h"
#include "runtimes/pools/pool_frames.h"
#include "sampling/event.h"

namespace hotline {

struct WorkerStack {
  CallStack stack;
  pid_t tid = 0;
  uint64_t samples = 0;
  uint64_t weight = 0;
};

// Puts the work of one process's pool threads under the stack that launched it, where that is
// established: exactly one other thread is seen on both sides of it, at one site and with the same
// body, and LaunchHistory trusts such pairs. All other work stays at the root.
class WorkerPools {
 public:
  explicit WorkerPools(bool keeps_internals) : keeps_internals_(keeps_internals) {}

  // Sees every sample and snapshot, in time order. If it returns true, the sample is not the
  // caller's to count: it comes back from release(), or is a snapshot or an idle worker's sleep.
  bool take(const Event& event, CallStack& stack);
  // The thread has exited.
  void forget(pid_t tid) { launchers_.erase(tid); }

  // A launcher that sleeps while its pool works gives no samples. These are the threads of which a
  // snapshot would help, going by the samples since the last call.
  std::vector<pid_t> take_silent_launchers(pid_t main_thread);

  // The work whose launcher has been decided, with all the evidence so far.
  std::vector<WorkerStack> release(Timestamp now = Clock::now());
  // No more samples will come, so the next release() returns everything.
  void stop_waiting();

 private:
  struct Site {
    SiteId id;
    CallStack stack;   // Up to the call into the pool.
    std::string pool;  // The module of that call.
  };
  struct Launcher {
    std::shared_ptr<const Site> site;  // Null if it was last seen outside a region.
    BodyId body = BodyId::Unknown;
    Timestamp seen;
    std::shared_ptr<LaunchHistory> history = std::make_shared<LaunchHistory>();
  };
  struct Claim {
    std::shared_ptr<const Site> site;
    std::shared_ptr<const LaunchHistory> history;
    BodyId body = BodyId::Unknown;  // As far as the launcher shows it.
  };
  struct Work {
    WorkerStack worker;
    PoolFrames frames;
    BodyId body = BodyId::Unknown;
    Timestamp time;
    Claim claim;
    bool contested = false;  // It may have come from another site or thread just as well.
  };

  static bool may_have_launched(const Launcher& launcher, const Work& work);
  void observe(const Event& event, const CallStack& stack, const std::optional<PoolFrames>& pool);
  void claim_work(const Launcher& before, const Launcher& now);
  void file_work_before(Timestamp time);
  CallStack joined(const Work& work) const;

  bool keeps_internals_;
  std::map<pid_t, Launcher> launchers_;
  Timestamp asked_for_snapshots_;
  std::deque<Work> waiting_;  // For the launchers' next samples; in time order.
  // Equal work is summed, so that memory follows distinct stacks. The first part hashes the stack.
  std::map<std::tuple<uint64_t, pid_t, SiteId, const LaunchHistory*>, Work> filed_;
};

}  // namespace hotline
