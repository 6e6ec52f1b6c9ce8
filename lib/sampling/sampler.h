#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/access.h"
#include "access/target_memory.h"
#include "base/clock.h"
#include "base/result.h"
#include "sampling/event.h"

namespace hotline {

struct InterpreterWatch;
struct Machine;

enum class SamplerKind { Auto, Perf, Bpf };

// How long samples may wait while the targets run only known code. Waking up, polling the JITs and
// refilling the CPU's caches cost as much as ten samples, so large batches are cheaper.
inline constexpr Duration calm_latency = std::chrono::milliseconds(50);

// Twice what the deepest BLAS and LAPACK routines use.
inline constexpr size_t longest_rest_of_stack = size_t{512} << 10;
inline constexpr Duration deep_stack_watch_time = std::chrono::seconds(10);

struct SamplerOptions {
  // One, or several with commas. Empty: cycles, or cpu-clock without a PMU.
  std::string event;
  uint32_t frequency = 199;
  SamplerKind kind = SamplerKind::Auto;
  bool wall = false;
  bool wants_kernel = true;  // Sample inside the kernel too, where that is allowed.
  bool memory = false;       // Sample page faults with their addresses too.
  // How long records may wait in a ring. Short-lived processes can be read only while they live;
  // each wake-up costs CPU time.
  Duration latency = std::chrono::milliseconds(10);
  // Whether a cgroup is sampled though it also holds unrelated processes of our own user.
  bool shares_cgroups = false;
  // Samples that wait to be taken may fill this much memory. Further ones are counted as lost.
  size_t queue_bytes = size_t{128} << 20;
  // The processes that will be followed, or one that is bound to the same CPUs. A ring that all
  // CPUs share is sized for these. If there are none, it is sized for the whole machine.
  std::vector<pid_t> expected_targets;
};

// What the sampler really does, which differs from the options where the kernel refused or limited
// them.
struct SamplerSetup {
  std::string event;
  std::string unit;  // Of a sample's weight: "nanoseconds" or "count".
  uint32_t frequency = 0;
  uint32_t clock_khz = 0;  // As measured, if the event is cycles.
  SamplerKind kind = SamplerKind::Perf;
  bool sees_kernel = false;
  bool samples_cgroup = false;  // If so, even threads that live for less than a period are sampled.
  bool shares_pmu = false;      // If so, the counters were off for part of the time.
  // If samples copy less stack than usual: why, and what to do where that truncates stacks.
  std::string fix_for_short_copies;
  std::vector<Advice> advice;  // Each limit that makes the profile worse, and how to lift it.
  // Why the event or the sampler is not the first choice. That is no fault of the profile.
  std::vector<Advice> fallbacks;
  // Those after the first, which come as SideSamples.
  struct FurtherEvent {
    std::string name;
    uint32_t clock_khz = 0;
  };
  std::vector<FurtherEvent> further_events;

  Duration period() const { return Duration(std::chrono::seconds(1)) / frequency; }
  bool samples_time() const { return event == "cpu-clock"; }
  // Whether there are KernelTime events. Only time and cycles pass at a known rate in the kernel.
  bool infers_kernel_time() const {
    return !sees_kernel && (samples_time() || event == "cycles" || event == "ref-cycles");
  }
};

// Totals since the sampler started.
struct SamplerTotals {
  // What the counters have counted, sampled or not. With `wall`, it includes sleep. If the PMU is
  // shared, it includes an estimate for the time that they were off, so it can even fall.
  uint64_t counted_weight = 0;
  uint64_t lost_records = 0;
  uint64_t throttles = 0;
  // An estimate of how much of `counted_weight` the host of a virtual machine has taken away.
  uint64_t stolen_weight = 0;
};

// Weight that was counted but is in no sample, by the process for which the counters were opened.
// It is negative where samples have made up for what an earlier figure held.
using UnsampledWeights = std::map<pid_t, int64_t>;

enum class FollowFrom {
  Now,
  Exec,  // For a child that we hold before its exec().
};

// Samples the processes that it follows. A thread of its own drains the kernel's rings; one other
// thread makes all the calls below. From its first take() until finish(), that thread may have a
// narrowed affinity, which its children would inherit.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Samples every thread of `pid`, once, and all threads and processes that they start later.
  // Following a process that is already followed, by inheritance too, changes nothing.
  // Returns the process whose counters it has: itself, or an ancestor that was followed before.
  virtual Result<pid_t> follow(pid_t pid, FollowFrom from) = 0;
  // Releases what follow() opened for `pid`. Descendants that inherited its counters are no longer
  // sampled either.
  virtual void unfollow(pid_t pid) = 0;

  // Gives the process's later samples their interpreter frames.
  virtual void watch_interpreter(pid_t pid, const InterpreterWatch& watch) = 0;
  virtual void forget_interpreter(pid_t pid) = 0;

  // For `deep_stack_watch_time`, gives the thread's samples the rest of their stack up to `top`.
  virtual void watch_deep_stack(pid_t /*tid*/, const TargetMemory& /*memory*/, Address /*top*/) {}
  // The thread's frames end at `top`, so its samples need no bytes from there on. Null undoes that.
  virtual void set_stack_top(pid_t /*tid*/, Address /*top*/) {}

  // If the thread is asleep, adds an off-CPU sample of it without weight to the events.
  virtual void request_snapshot(pid_t pid, pid_t tid) = 0;

  // The next events in time order. Waits at most `timeout` for the first. They come after
  // SamplerOptions::latency, but samples of known code may gather for about `batch_time`.
  virtual std::vector<Event> take(Duration timeout, Duration batch_time) = 0;
  // Whether the last batch only repeated earlier samples, and all snapshots since have succeeded.
  virtual bool is_repetitive() const { return false; }
  // If so, this may replace take(). The batch goes on until the timeout or the first change, and
  // gets those snapshots again after each `batch_time`.
  virtual std::vector<Event> take_repetitions(Duration timeout, Duration batch_time) {
    return take(timeout, batch_time);
  }
  // Stops the counters, and returns all events not yet taken.
  virtual std::vector<Event> finish() = 0;

  // Names an address from Sample::kernel_frames.
  virtual std::optional<std::string> kernel_function_at(Address address) = 0;

  virtual SamplerSetup setup() const = 0;
  virtual SamplerTotals totals() const = 0;
  // Since the last call. Counters of whole cgroups miss nothing, and are left out.
  virtual UnsampledWeights take_unsampled() { return {}; }
};

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options);
// The same on a machine that a test has made up.
Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options,
                                               const Machine& machine);

}  // namespace hotline
