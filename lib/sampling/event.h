#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/address.h"
#include "base/clock.h"
#include "base/registers.h"
#include "sampling/interpreter_stack.h"
#include "sampling/shared_array.h"

namespace hotline {

// The bytes that follow a sample's copy of a deep stack. See Sampler::watch_deep_stack().
struct RestOfStack {
  std::vector<std::byte> bytes;
  Duration delay{};  // From the sample to their read. Zero if the thread cannot have moved.
};

struct Sample {
  uint64_t weight = 0;           // How much of the sampled event it stands for.
  Registers registers;           // Empty when the thread has no user context, as late in exit().
  SharedArray<std::byte> stack;  // The valid bytes from the stack pointer up.
  std::vector<Address> kernel_frames;  // Innermost first.
  InterpreterStack interpreter;
  bool off_cpu = false;  // It stands for `weight` nanoseconds of sleep, which are whole periods.
  bool has_whole_stack = false;  // `stack` is known to reach the top.
  RestOfStack rest_of_stack;

  // Whether the read of its interpreter frames has copied more of the native stack than it holds.
  bool has_deeper_read() const {
    return !has_whole_stack && interpreter.later_stack &&
           interpreter.later_stack->range().end > registers.sp() + stack.size();
  }
};

// Executable memory was mapped, or was made executable.
struct CodeMapped {
  AddressRange range;
  FileOffset offset;
  uint64_t device = 0;
  uint64_t inode = 0;
  std::string path;  // As the kernel gives it: also "//anon", "[vdso]", "/a (deleted)".
};

// A new thread; a new process too if its pid is not its parent's.
struct ThreadStarted {
  pid_t parent_pid = 0;
  pid_t parent_tid = 0;
};

struct ThreadRenamed {
  std::string name;
};

// The process replaced its program.
struct Executed {
  std::string name;
};

struct ThreadExited {};

// A ring was full. The lost records may have been of any kind, and of any process.
struct RecordsLost {
  uint64_t count = 0;  // Zero if the kernel has yet to say how many, if any.
};

// A thread of the process has run for a while without counters, so it may have loaded code without
// a record.
struct RanUnobserved {
  // Set if the process itself was found in /proc, with no record of its start.
  pid_t parent_pid = 0;
};

// What could be seen of a thread at a moment when it was in the kernel. Any part may be missing.
struct KernelEvidence {
  InterpreterStack interpreter;
  std::optional<Sample> fault;  // A page fault from up to a few ticks before.
  // For a thread without interpreter frames. Its registers cannot be read, so an earlier sample
  // comes with its stack.
  StackBytes stack;
  std::optional<Sample> earlier;
  Duration interval{};  // How much time the look stands for.
};

// Time that the thread has spent in the kernel, where this user may not take samples.
struct KernelTime {
  Duration time{};                           // Whole periods.
  std::shared_ptr<KernelEvidence> evidence;  // Null if nothing shows where.
  Duration age{};                            // How long before the event it was spent.
};

// The CPU time that the process's samples since its last such event stand for. It is reported only
// if the sampled event is not time.
struct CpuTimeUsed {
  Duration time{};
};

// A sample of something beside the main event.
struct SideSample {
  enum class Kind : uint8_t {
    Event,
    // One page fault in `faults_between_spaced`. These are a fair sample of small pages.
    SpacedFault,
    // Any page fault, up to some hundreds a second. These give the stacks for huge pages, which
    // take few faults.
    AnyFault,
    // A fault that may be of a huge page, without its stack; see huge_pages.h. These are so small
    // that they show where huge pages were filled even while we had no CPU.
    BoundaryFault,
    // Small pages from `address` up that one loop has just filled; see FaultRuns. It has no stack.
    FaultRun,
  };
  // A prime that is near no sum of usual array sizes, such as two of 1 MiB. The samples of a loop
  // over such arrays would stay with one of them for many turns.
  static constexpr uint32_t faults_between_spaced = 571;

  Kind kind = Kind::Event;
  uint32_t index = 0;  // Of an event: its place in SamplerSetup::further_events.
  Sample sample;
  // Of a fault:
  Address address;
  uint64_t dropped_before = 0;  // How many samples of its kind its ring has just had no room for.
  bool may_drop_next = false;   // It has filled its ring.
  // Of a run:
  uint64_t run_bytes = 0;
  Timestamp run_began;

  static bool has_stack(Kind kind) { return kind != Kind::BoundaryFault && kind != Kind::FaultRun; }
  bool is_one_of_many_faults() const {
    return kind == Kind::SpacedFault || (kind == Kind::AnyFault && may_drop_next);
  }
};

struct Event {
  Timestamp time;
  pid_t pid = 0;
  pid_t tid = 0;
  std::variant<Sample, CodeMapped, ThreadStarted, ThreadRenamed, Executed, ThreadExited,
               RecordsLost, RanUnobserved, KernelTime, CpuTimeUsed, SideSample>
      what;

  // Whether it only says what a thread has used, so that no later event depends on it.
  bool is_measurement() const {
    return std::holds_alternative<Sample>(what) || std::holds_alternative<KernelTime>(what) ||
           std::holds_alternative<CpuTimeUsed>(what) || std::holds_alternative<SideSample>(what);
  }
};

}  // namespace hotline
