#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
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
// established: exactly one other thread's samples on both sides show one site running the same
// body, and LaunchHistory trusts such pairs. All other work stays at the root.
class WorkerPools {
 public:
  explicit WorkerPools(bool keeps_internals) : keeps_internals_(keeps_internals) {}

  // Sees every sample, in time order. If it returns true, the sample is not the caller's to count:
  // it comes back from release(), or it is an idle pool thread's sleep, which is dropped.
  bool take(const Event& event, CallStack& stack);
  // The thread has exited.
  void forget(pid_t tid) { launchers_.erase(tid); }

  // The work whose launcher has been decided, with all the evidence so far.
  std::vector<WorkerStack> release();
  // No more samples will come, so the next release() returns everything.
  void stop_waiting();

 private:
  struct Site {
    SiteId id;
    CallStack stack;  // Up to the call into the pool.
  };
  // A launcher's last sample, if that was inside a region.
  struct Launcher {
    std::shared_ptr<const Site> site;
    Timestamp time;
    BodyId body = BodyId::Unknown;  // The last one seen in this run of samples at the site.
    std::shared_ptr<LaunchHistory> history = std::make_shared<LaunchHistory>();
  };
  struct Claim {
    std::shared_ptr<const Site> site;
    std::shared_ptr<const LaunchHistory> history;
  };
  struct Work {
    WorkerStack worker;
    size_t body_index = 0;
    BodyId body = BodyId::Unknown;
    Timestamp time;
    std::optional<Claim> claim;
    bool contested = false;  // Another thread may have launched it just as well.
  };

  void observe(const Event& event, const CallStack& stack, const std::optional<PoolFrames>& pool);
  void claim_work(const Launcher& launcher, BodyId body_now, bool stayed);
  bool has_silent_rival(const Work& work) const;
  void file_work_before(Timestamp time);
  CallStack joined(const Work& work) const;

  bool keeps_internals_;
  std::map<pid_t, Launcher> launchers_;
  std::deque<Work> waiting_;  // For the launchers' next samples; in time order.
  // Equal work is summed, so that memory follows distinct stacks. The first part hashes the stack.
  std::map<std::tuple<uint64_t, pid_t, SiteId, const LaunchHistory*>, Work> filed_;
};

}  // namespace hotline
