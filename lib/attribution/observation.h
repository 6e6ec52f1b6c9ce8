#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "attribution/stack.h"
#include "base/clock.h"
#include "profile/profile.h"

namespace hotline {

// One program in one process. The kernel reuses pids, and a pid outlasts an exec(); this does
// neither.
struct ProcessId {
  uint64_t serial = 0;
  pid_t pid = 0;

  auto operator<=>(const ProcessId&) const = default;
};

// The tid of a snapshot of the main program's task while that is suspended, and so on no thread.
inline constexpr pid_t no_thread = 0;

// Whom an observation is of, as things stood at its time.
struct ObservedThread {
  ProcessId process;
  std::vector<ProcessId> ancestors;  // The nearest few that are followed, the parent first.
  size_t command_hash = 0;           // A forked child has its parent's until it calls exec().
  Labels labels;

  pid_t tid() const { return static_cast<pid_t>(labels.tid); }
  bool is_main() const { return tid() == process.pid; }
};

// Evidence of who took some memory. See SideSample for the faults.
struct Touch {
  enum class Kind : uint8_t {
    SpacedFault,
    AnyFault,
    BoundaryFault,  // Its stack is markers::unplaced.
    FaultRun,       // So is this one's. Its time is when it began.
    SystemCall,     // It has no address. An ordinary user sees none of the faults within one.
  };

  Kind kind = Kind::SystemCall;
  Address address;
  uint64_t dropped_before = 0;
  Address pc;  // Of the instruction that faulted.
  uint64_t run_bytes = 0;
};

// One sample after naming: when, who, where and how much.
struct Observation {
  enum class Kind : uint8_t {
    Running,
    Slept,     // Sleep that has been timed. By `time` the thread may be somewhere else.
    Snapshot,  // The thread is asleep here at `time`. It is evidence only, and has no values.
  };

  // In Values::extra, if the profile has that column.
  static constexpr size_t cpu_time_index = 0;

  Timestamp time;
  std::shared_ptr<const ObservedThread> thread;
  Stack stack;
  Values values;
  Kind kind = Kind::Running;
  // Its leaf is "[kernel]". Its stack may lack inner frames, so no rule learns from it.
  bool is_kernel_time = false;
  // Its values were spent so long before `time`, which is when the thread had this stack.
  Duration age{};
  // The thread whose frames come first in the stack. That changes when a rule joins two stacks.
  pid_t outer_tid = thread->tid();
  // A pool's thread runs a parallel region here, and does not just look for work.
  bool is_pool_work = false;
  // Where the main thread launches that work, if that is not where it was seen at the time.
  Stack usual_site;
  // It is not of the main event. Rules may move it, but learn nothing from it.
  bool is_side = false;
  std::optional<Touch> touch;  // If set, it has no values and goes to the account of memory.
};

}  // namespace hotline
