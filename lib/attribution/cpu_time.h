#pragma once

#include <deque>
#include <map>
#include <optional>

#include "attribution/rule.h"

namespace hotline {

// Converts between CPU time and a sampled event that is not time, such as cycles. What a process
// has used in each tenth of a second is shared among its samples by their weights. "[kernel]",
// which comes as time, gets the weight that as much time in the samples has on average.
class CpuTime final : public AttributionRule {
 public:
  explicit CpuTime(Duration period) : period_(period) {}

  void learn(const Observation& observation) override;
  void cpu_time_used(ProcessId process, Timestamp time, Duration used) override;
  void process_ended(ProcessId process, Timestamp time) override;
  Duration delay_for(const Observation& observation) override;
  void apply(Observation& observation) override;
  void forget_before(Timestamp time) override;
  void request_snapshots(Timestamp /*now*/, SnapshotRequests& /*requests*/) override {}

 private:
  struct Span {
    double weight = 0;
    double nanoseconds = 0;
    Timestamp end;

    bool has_rate() const { return weight > 0 && nanoseconds > 0; }
  };
  struct Process {
    std::deque<Span> closed;
    Span open;
    std::optional<Timestamp> ended;
  };

  const Span& span_of(const Observation& observation) const;

  Duration period_;
  std::map<ProcessId, Process> processes_;
  Span whole_;  // All closed spans together.
};

}  // namespace hotline
