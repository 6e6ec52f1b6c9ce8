#pragma once

#include <deque>
#include <map>
#include <optional>

#include "attribution/rule.h"
#include "attribution/wait_history.h"

namespace hotline {

// "[meanwhile]" for Julia, whose main thread does not simply sleep while others work: it runs tasks
// itself, and takes part in each garbage collection.
//
// So what counts is the root task, which runs the script. Tasks go under the line at which it
// waits, on whichever thread they run. The collector's threads go under the line that it was
// running when the collection began.
class JuliaTasks final : public AttributionRule {
 public:
  JuliaTasks(StackTable& stacks, Duration period) : stacks_(stacks), period_(period) {}

  void learn(const Observation& observation) override;
  void process_ended(ProcessId process, Timestamp time) override;
  Duration delay_for(const Observation& observation) override;
  void apply(Observation& observation) override;
  void forget_before(Timestamp time) override;
  void request_snapshots(Timestamp now, SnapshotRequests& requests) override;

 private:
  enum class Origin : uint8_t { RootTask, OtherTask, CollectorThread, Unknown };
  // What a stack means to this rule.
  struct Role {
    Origin origin = Origin::Unknown;
    bool is_collecting = false;
    bool is_in_scheduler = false;
  };
  struct Collection {
    Timestamp time;
    Stack stack;             // The root task's.
    bool continues = false;  // Its sample before this one was of a collection too.
  };
  struct RootTask {
    WaitHistory waits;
    std::deque<Collection> collections;
    bool was_collecting = false;  // At its last sample.
    Timestamp last_task_work;     // By any other task.
    std::optional<Timestamp> ended;
  };

  Role role_of(const Stack& stack);
  Stack collecting_line_at(const RootTask& root, Timestamp time) const;

  StackTable& stacks_;
  Duration period_;
  BoundedCache<Stack, Role> roles_{size_t{1} << 11};
  std::map<ProcessId, RootTask> roots_;
};

}  // namespace hotline
