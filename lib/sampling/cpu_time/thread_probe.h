#pragma once

#include <memory>
#include <optional>

#include "access/access.h"
#include "access/task_stat.h"
#include "base/hash_map.h"
#include "sampling/cpu_time/cpu_clocks.h"
#include "sampling/cpu_time/fault_sampler.h"
#include "sampling/interpreter/interpreter_reader.h"
#include "sampling/rings/record.h"

namespace hotline {

// A thread to probe, and what its samples have shown of it.
struct ProbeTarget {
  ThreadId id;
  std::shared_ptr<const InterpreterWatch> interpreter;  // Null if the process has none.
  Address stack_pointer;                                // Zero if it has had no sample.
  std::shared_ptr<const Sample> native_sample;          // Its latest without interpreter frames.
  bool is_alone = true;  // No other thread of its process has been in the kernel lately.
  Duration period{};     // From one of the ticks that get a look to the next.
};

// Finds out where one thread enters the kernel, for a user who may not sample there.
//
// At each tick the scheduler notes whether the running thread is in the kernel, and anyone may read
// the totals. So the probe looks at the thread before a tick and again just after. If its time
// in the kernel has grown in between, its stack is the one that entered the kernel. The second look
// runs on the thread's own CPU, so that the thread cannot move on first.
class ThreadProbe {
 public:
  ThreadProbe(Access& access, ProbeTarget target, TickSchedule ticks);

  // Whether update() can take this target.
  bool serves(const ProbeTarget& target) const;
  void update(ProbeTarget target) { target_ = std::move(target); }

  // Returns a KernelTime with evidence if the ticks since the previous look found the thread in the
  // kernel. Its `time` is all that the thread has spent there since it started.
  std::optional<Event> look();
  // Where the thread last ran.
  std::optional<int> cpu() const;

 private:
  struct Look {
    Timestamp time;
    TickedTime process;
    TaskStat thread;
    InterpreterStack interpreter;
    StackBytes stack;  // Only if there are no interpreter frames.
  };

  void read_stack(Look& look);
  bool is_prompt(const Look& look) const;
  bool has_interrupted_thread(const Look& look) const;
  bool was_in_kernel(const Look& before, const Look& after) const;
  bool stood_still(const Look& before, const Look& after) const;
  std::optional<KernelEvidence> evidence_of(const Look& before, const Look& after, bool is_exact);

  ProbeTarget target_;
  TickSchedule ticks_;
  TaskStatFile stat_;
  TargetMemory memory_;
  std::optional<InterpreterReader> interpreter_;
  std::optional<FaultSampler> faults_;
  std::optional<Look> last_;
  HashSet<size_t> places_in_kernel_;  // Hashes of the interpreter frames of exact looks.
};

}  // namespace hotline
