#pragma once

#include <sys/types.h>

#include <set>
#include <utility>

#include "attribution/observation.h"

namespace hotline {

// A sleeping thread gives no samples, so a rule that must know where it is asks for a snapshot.
struct SnapshotRequests {
  std::set<std::pair<pid_t, pid_t>> threads;  // Each is a pid and a tid.
  // How soon the next are needed. Events must not be left to gather for longer.
  Duration interval = Duration::max();
  // They may be needed at any moment for some time to come, even if the next batch asks for none.
  bool is_urgent = false;
};

// One way of putting an observation under another stack than the one that was sampled. A rule keeps
// a short history of what the threads did, and judges each observation by what came before and
// after it. It sees internal frames too, as only the profile leaves those out.
class AttributionRule {
 public:
  // No rule may ask for more.
  static constexpr Duration longest_delay = std::chrono::seconds(2);

  virtual ~AttributionRule() = default;

  virtual void process_started(ProcessId /*process*/) {}
  // Sees every observation of the process tree as it was sampled, in time order.
  virtual void learn(const Observation& observation) = 0;
  // What the process's observations since the last such call stand for.
  virtual void cpu_time_used(ProcessId /*process*/, Timestamp /*time*/, Duration /*used*/) {}
  virtual void thread_ended(ProcessId /*process*/, pid_t /*tid*/, Timestamp /*time*/) {}
  // By exit() or exec(). The other threads end with it.
  virtual void process_ended(ProcessId process, Timestamp time) = 0;

  // How long after the observation evidence on it can still come. Zero if the rule leaves it alone.
  virtual Duration delay_for(const Observation& observation) = 0;
  // Called after that delay, or sooner if the recording ends. Earlier rules have had their turn.
  // A rule that puts the stack under another thread's must set Observation::outer_tid.
  virtual void apply(Observation& observation) = 0;
  // No observation from before `time` will be passed to apply() any more.
  virtual void forget_before(Timestamp time) = 0;

  // Called after each batch of observations.
  virtual void request_snapshots(Timestamp now, SnapshotRequests& requests) = 0;
};

}  // namespace hotline
