#include "sampling/perf/perf_backend.h"

#include <functional>

#include "sampling/perf/perf_switch_source.h"
#include "sampling/perf/time_slice.h"

namespace hotline {
namespace {

class PerfBackend final : public Backend {
 public:
  CounterOutput counter_output() const override {
    return {.stack_bytes = max_stack_copy, .has_switch_records = true};
  }

  void register_rings(const RingPoller& /*poller*/) const override {}

  // The sooner an interpreter is read after a sample, the less it has changed.
  void prepare_drain_thread() const override { ask_for_short_time_slices(); }

  std::unique_ptr<KernelNames> make_kernel_names(Access& access) const override {
    return std::make_unique<KernelNames>(access);
  }

  // A perf ring signals every sample. Only an interpreter's frames are worth a wake-up for each.
  WaitPolicy wait_policy(const InterpreterReaders& interpreters) const override {
    return {.wakes_on_signal = !interpreters.empty()};
  }

  void drain(RecordSink& /*sink*/) override {}

  // The kernel itself reports any loss, ahead of the next sample.
  void on_full_perf_ring(Timestamp /*time*/, RecordSink& /*sink*/) const override {}

  uint64_t lost_records() const override { return 0; }

  void set_interpreter(pid_t /*pid*/, const InterpreterLayout* /*layout*/) override {}

  void add_interpreter_frames(Event& event, InterpreterReaders& interpreters) override {
    interpreters.add_frames(event);
  }

  SleepTracker::Stacks sleep_stacks() const override { return SleepTracker::Stacks::FromReader; }

  std::unique_ptr<SwitchSource> make_switch_source(SleepTracker& tracker, FollowedThreads& threads,
                                                   size_t cpu_count) const override {
    return std::make_unique<PerfSwitchSource>(
        tracker, cpu_count, std::bind_front(&FollowedThreads::record_switches, &threads));
  }
};

}  // namespace

std::unique_ptr<Backend> make_perf_backend() { return std::make_unique<PerfBackend>(); }

}  // namespace hotline
