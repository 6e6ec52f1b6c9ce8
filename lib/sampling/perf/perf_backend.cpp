#include "sampling/perf/perf_backend.h"

#include <algorithm>
#include <chrono>
#include <functional>

#include "sampling/perf/perf_switch_source.h"
#include "sampling/perf/time_slice.h"

namespace hotline {
namespace {

// How late the frames of a steady thread may be read. When it does change its callers, the samples
// of this much time are read too late.
constexpr Duration steady_batch_time = std::chrono::milliseconds(10);

class PerfBackend final : public Backend {
 public:
  explicit PerfBackend(Duration period) : period_(period) {}

  CounterOutput counter_output() const override {
    return {.stack_bytes = max_stack_copy, .has_switch_records = true};
  }

  void register_rings(const RingPoller& /*poller*/) const override {}

  // The sooner an interpreter is read after a sample, the less it has changed.
  void prepare_drain_thread() const override { ask_for_short_time_slices(); }

  std::unique_ptr<KernelNames> make_kernel_names(Access& access) const override {
    return std::make_unique<KernelNames>(access);
  }

  // A perf ring signals every sample. Only interpreter frames that change are worth a wake-up for
  // each.
  WaitPolicy wait_policy(const InterpreterReaders& interpreters) const override {
    if (interpreters.empty()) return {.batch_time = Duration::max()};
    const Timestamp now = Clock::now();
    // A thread that wakes from a pause may well do something new.
    const bool samples_keep_coming =
        period_ < steady_batch_time && now - last_sample_ < steady_batch_time;
    const bool can_batch = samples_keep_coming && !interpreters.need_prompt_reads(now);
    return {.batch_time = can_batch ? steady_batch_time : Duration()};
  }

  void drain(RecordSink& /*sink*/) override {}

  // The kernel itself reports any loss, ahead of the next sample.
  void on_full_perf_ring(Timestamp /*time*/, RecordSink& /*sink*/) const override {}

  uint64_t lost_records() const override { return 0; }

  void set_interpreter(pid_t /*pid*/, const InterpreterLayout* /*layout*/) override {}

  void add_interpreter_frames(Event& event, InterpreterReaders& interpreters) override {
    if (std::holds_alternative<Sample>(event.what))
      last_sample_ = std::max(last_sample_, event.time);
    interpreters.add_frames(event);
  }

  SleepTracker::Stacks sleep_stacks() const override { return SleepTracker::Stacks::FromReader; }

  std::unique_ptr<SwitchSource> make_switch_source(SleepTracker& tracker, FollowedThreads& threads,
                                                   size_t cpu_count) const override {
    return std::make_unique<PerfSwitchSource>(
        tracker, cpu_count, std::bind_front(&FollowedThreads::record_switches, &threads));
  }

 private:
  const Duration period_;
  Timestamp last_sample_;
};

}  // namespace

std::unique_ptr<Backend> make_perf_backend(const SamplerSetup& setup) {
  return std::make_unique<PerfBackend>(setup.period());
}

}  // namespace hotline
