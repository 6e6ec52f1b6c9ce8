#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "access/access.h"
#include "sampling/backend/kernel_names.h"
#include "sampling/counters/counter_factory.h"
#include "sampling/interpreter/interpreter_reader.h"
#include "sampling/rings/record.h"
#include "sampling/rings/ring_poller.h"
#include "sampling/sleep/sleep_tracker.h"
#include "sampling/sleep/switch_source.h"
#include "sampling/threads/followed_threads.h"

namespace hotline {

// Takes the records that a back end has decoded.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void receive(Record&& record) = 0;
  virtual void receive(const Switch& change) = 0;
};

// How the drain thread waits between two passes over the rings.
struct WaitPolicy {
  std::optional<Timestamp> next_read;  // Set while samples keep coming. A timer then wakes it.
  bool heeds_rings = true;             // Whether their signals wake it too.
  bool wants_each_sample = false;      // Otherwise a perf ring signals only when it is half full.
  // Whether a signal means that the recorder must see the new records at once.
  bool signal_is_urgent = false;
  // How long it may wait while the targets run only known code, if longer than the usual latency.
  Duration calm_interval{};
};

// What a back end chooses its WaitPolicy by.
struct DrainState {
  const InterpreterReaders& interpreters;
  Timestamp last_drain;
  // How long samples may stay in their ring, apart from what their interpreter frames need.
  Duration longest_batch_time{};
};

// A way to take a sample when a counter overflows. All back ends use the same counters, and learn
// of mappings, threads and processes from the same perf rings. Calls never overlap.
class Backend {
 public:
  virtual ~Backend() = default;

  // Setting up.

  // What the counters are to do when they overflow.
  virtual CounterOutput counter_output() const = 0;
  // Adds the back end's own rings, if it has any.
  virtual void register_rings(const RingPoller& poller) const = 0;
  // Called by the drain thread when it starts.
  virtual void prepare_drain_thread() const = 0;
  // The result is used by the recorder's thread, at the same time as this back end.
  virtual std::unique_ptr<KernelNames> make_kernel_names(Access& access) const = 0;

  // Reading records.

  virtual WaitPolicy wait_policy(const DrainState& state) const = 0;
  // Empties the back end's own rings.
  virtual void drain(RecordSink& sink) = 0;
  // A perf ring was found so full at `time` that it may have dropped side-band records.
  virtual void on_full_perf_ring(Timestamp time, RecordSink& sink) const = 0;
  // How many records its own rings have dropped.
  virtual uint64_t lost_records() const = 0;

  // Interpreter frames.

  // `layout` is null once the process has no interpreter.
  virtual void set_interpreter(pid_t pid, const InterpreterLayout* layout) = 0;
  // Gives a sample that has just left its ring the interpreter frames that it lacks.
  virtual void add_interpreter_frames(Event& event, InterpreterReaders& interpreters) = 0;

  // Sleep, which counts only in wall-clock time.

  virtual SleepTracker::Stacks sleep_stacks() const = 0;
  virtual std::unique_ptr<SwitchSource> make_switch_source(SleepTracker& tracker,
                                                           FollowedThreads& threads,
                                                           size_t cpu_count) const = 0;
};

}  // namespace hotline
