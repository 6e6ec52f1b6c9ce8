#pragma once

#include <map>
#include <optional>

#include "attribution/rule.h"
#include "attribution/wait_history.h"

namespace hotline {

// The rule for "[meanwhile]". While a process's main thread waits at a line of the user's, what its
// other threads and its descendants run goes under that line. That claims no cause, so it needs no
// knowledge of the library that connects them.
class Meanwhile final : public AttributionRule {
 public:
  Meanwhile(StackTable& stacks, Duration period) : stacks_(stacks), period_(period) {}

  void process_started(ProcessId process) override;
  void learn(const Observation& observation) override;
  void process_ended(ProcessId process, Timestamp time) override;
  Duration delay_for(const Observation& observation) override;
  void apply(Observation& observation) override;
  void forget_before(Timestamp time) override;
  void request_snapshots(Timestamp now, SnapshotRequests& requests) override;

 private:
  struct MainThread {
    WaitHistory history;
    size_t command_hash = 0;
    Timestamp last_other_work;  // By another thread of its process, or by a descendant.
    Timestamp last_request;
    Timestamp last_wait;  // At one of the user's lines.
    std::optional<Timestamp> ended;
  };

  MainThread& main_thread_of(ProcessId process);
  // Puts its stack under the line at which the process waited at its time, if there is one.
  // `command_hash` is of the process whose name that stack starts with.
  void put_under(ProcessId process, Observation& observation, size_t& command_hash);
  void place_in_own_wait(Observation& observation);

  StackTable& stacks_;
  Duration period_;
  std::map<ProcessId, MainThread> main_threads_;
};

}  // namespace hotline
