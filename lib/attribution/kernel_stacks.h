#pragma once

#include <deque>
#include <map>
#include <utility>

#include "attribution/rule.h"

namespace hotline {

// The rule for "[kernel]". Of a Python thread in the kernel, often only the Python frames can be
// read. This puts back the native frames between them, such as an optimiser that calls the user's
// function, from the thread's samples just before and after that have the same Python callers.
// It also takes a stack away from time that was spent in an earlier phase than that stack is of.
class KernelStacks final : public AttributionRule {
 public:
  explicit KernelStacks(StackTable& stacks) : stacks_(stacks) {}

  void learn(const Observation& observation) override;
  void process_ended(ProcessId /*process*/, Timestamp /*time*/) override {}
  Duration delay_for(const Observation& observation) override;
  void apply(Observation& observation) override;
  void forget_before(Timestamp time) override;
  void request_snapshots(Timestamp /*now*/, SnapshotRequests& /*requests*/) override {}

 private:
  // Kept only for the threads that have lately needed it.
  struct History {
    Timestamp last_needed;
    std::deque<Stack> samples;
  };
  struct LineSighting {
    Timestamp time;
    size_t line = 0;  // StackNode::user_hash.
  };

  void add_native_frames(Observation& observation);
  bool is_of_later_phase(const Observation& observation);

  StackTable& stacks_;
  std::map<std::pair<ProcessId, pid_t>, History> threads_;
  std::map<ProcessId, std::deque<LineSighting>> main_threads_;
};

}  // namespace hotline
