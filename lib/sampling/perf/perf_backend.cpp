#include "sampling/perf/perf_backend.h"

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "sampling/perf/beat.h"
#include "sampling/perf/perf_switch_source.h"
#include "sampling/perf/time_slice.h"

namespace hotline {
namespace {

// Samples that are further apart do not come in batches.
constexpr Duration longest_gap_in_a_batch = std::chrono::milliseconds(10);
// Waking up and reading an interpreter take about this long. Samples that come faster than that are
// read late in any case, so they share their wake-ups.
constexpr Duration time_for_a_prompt_read = std::chrono::microseconds(125);
constexpr Duration batch_time_in_a_flood = std::chrono::microseconds(500);
constexpr int samples_in_the_mean = 256;

WaitPolicy batch_of(Duration time, const DrainState& state) {
  return {.next_read = state.last_drain + time, .calm_interval = std::min(time, calm_latency)};
}

class PerfBackend final : public Backend {
 public:
  explicit PerfBackend(Duration period) : period_(period) {}

  CounterOutput counter_output() const override {
    return {.copies_stack = true, .has_switch_records = true};
  }

  void register_rings(const RingPoller& /*poller*/) const override {}

  // The sooner an interpreter is read after a sample, the less it has changed.
  void prepare_drain_thread() const override {
    ask_for_short_time_slices();
    ::prctl(PR_SET_TIMERSLACK, 1);  // By default a timer may end 50 us late.
  }

  std::unique_ptr<KernelNames> make_kernel_names(Access& access) const override {
    return std::make_unique<KernelNames>(access);
  }

  // A signal for each sample is the last resort, as it interrupts the target once more.
  WaitPolicy wait_policy(const DrainState& state) const override {
    const Timestamp now = Clock::now();
    if (period_ >= longest_gap_in_a_batch || now - last_sample_ >= longest_gap_in_a_batch) {
      // A thread that wakes from a pause may well do something new.
      return {.wants_each_sample =
                  !state.interpreters.empty() || state.longest_batch_time < period_};
    }
    const InterpreterReaders::Demand demand = state.interpreters.demand(now);
    const Duration batch_time = std::min(state.longest_batch_time, demand.longest_batch_time);
    const bool is_flooded = demand.threads > 1 && mean_gap_ < time_for_a_prompt_read &&
                            state.longest_batch_time > Duration();
    const Duration shortest = is_flooded ? batch_time_in_a_flood : Duration();
    if (batch_time > period_) return batch_of(std::max(batch_time, shortest), state);
    if (is_flooded) return batch_of(shortest, state);
    const std::optional<Timestamp> due = beat_.next();
    if (due && *due > state.last_drain && demand.threads == 1) return {.next_read = due};
    return {.wants_each_sample = true};
  }

  void drain(RecordSink& /*sink*/) override {}

  // The kernel itself reports any loss, ahead of the next sample.
  void on_full_perf_ring(Timestamp /*time*/, RecordSink& /*sink*/) const override {}

  uint64_t lost_records() const override { return 0; }

  void set_interpreter(pid_t /*pid*/, const InterpreterLayout* /*layout*/) override {}

  void add_interpreter_frames(Event& event, InterpreterReaders& interpreters) override {
    if (std::holds_alternative<Sample>(event.what)) {
      // Rings are read one after another, so a sample can be older than the last.
      const Duration gap = std::max(event.time - last_sample_, Duration());
      last_sample_ += gap;
      mean_gap_ += (std::min(gap, longest_gap_in_a_batch) - mean_gap_) / samples_in_the_mean;
      beat_.add(event.time);
    }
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
  Duration mean_gap_ = time_for_a_prompt_read;  // Between the samples of all threads.
  Beat beat_;
};

}  // namespace

std::unique_ptr<Backend> make_perf_backend(const SamplerSetup& setup) {
  return std::make_unique<PerfBackend>(setup.period());
}

}  // namespace hotline
