#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "attribution/rule.h"

namespace hotline {

struct AttributionOptions {
  Duration period{};  // Between two samples of a running thread.
  bool keeps_internals = false;
  bool meanwhile = true;
  bool joins_stacks = true;
  bool weights_are_time = true;
};

// The stage between naming and the profile. It shows the observations of the whole process tree to
// each rule, and holds back those that a rule may move until the evidence is in.
class Attribution {
 public:
  // 128 busy threads at 999 Hz just reach this. Beyond it the oldest are judged early.
  static constexpr size_t most_held = 256'000;

  using Sink = std::function<void(const Observation&)>;

  // Each observation but the snapshots reaches `sink` once, and not always in time order.
  Attribution(StackTable& stacks, const AttributionOptions& options, Sink sink);

  // These five come in time order.
  void process_started(ProcessId process);
  void add(Observation observation);
  void cpu_time_used(ProcessId process, Timestamp time, Duration used);
  void thread_ended(ProcessId process, pid_t tid, Timestamp time);
  void process_ended(ProcessId process);

  // All observations up to `time` have been added. Passes on those whose delay is over.
  void advance_to(Timestamp time);
  Timestamp time_reached() const { return time_; }
  // Passes on what is held of the processes that have ended, for a profile that is due now.
  void release_ended_processes();
  // The same for the evidence on memory, of every process.
  void release_touches();

  // Shows each observation that is held as it would be judged now. It stays held.
  void preview_held(const Sink& show);

  SnapshotRequests request_snapshots(Timestamp now);

 private:
  struct Held {
    Observation observation;
    uint32_t rules = 0;  // A bit for each that has asked for a delay.
  };

  void judge(Held& held);
  void release(Held& held);
  void release_oldest(std::deque<Held>& queue);
  void release_where(const auto& is_due);

  std::vector<std::unique_ptr<AttributionRule>> rules_;
  Sink sink_;
  std::map<Duration, std::deque<Held>> queues_;  // By delay, so that each is in time order.
  size_t held_ = 0;
  std::map<ProcessId, Timestamp> ended_;  // Those of which something may still be held.
  Timestamp time_;                        // The latest that has been reached.
  Timestamp forgotten_;
};

}  // namespace hotline
