#pragma once

#include <deque>
#include <map>
#include <utility>

#include "attribution/rule.h"

namespace hotline {

// The rule for "[kernel]". Of a Python thread in the kernel, often only the Python frames can be
// read. This puts back the native frames between them, such as an optimiser that calls the user's
// function, from the thread's samples just before and after that have the same Python callers.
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

  StackTable& stacks_;
  std::map<std::pair<ProcessId, pid_t>, History> threads_;
};

}  // namespace hotline
