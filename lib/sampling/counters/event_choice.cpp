#include "sampling/counters/event_choice.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "sampling/counters/counter_set.h"

namespace hotline {
namespace {

// The kernel's timer fires at most every 10 us, whatever rate it accepts.
constexpr uint32_t max_timer_frequency = 100'000;

bool means_unsupported(int code) {
  return code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == EINVAL;
}

// Some hypervisors offer a PMU that never counts. A running thread always uses cycles and
// instructions, so those two events can be checked.
bool stays_at_zero(const CountedEvent& event, const CounterSet& counters) {
  if (event.name != "cycles" && event.name != "instructions") return false;
  // If the PMU is shared, the kernel rotates its events at each tick. Wait long enough for our
  // turn.
  const Timestamp deadline = Clock::now() + std::chrono::milliseconds(30);
  counters.enable();
  while (Clock::now() < deadline) {
    if (counters.read().count > 0) return false;
  }
  return counters.read().count == 0;
}

Result<void> try_event(Access& access, const Machine& machine, const CountedEvent& event,
                       uint32_t flags) {
  CounterRequest request{.tid = ::gettid(),
                         .flags = flags,
                         .frequency = 1,
                         .type = event.type,
                         .config = static_cast<uint32_t>(event.config)};
  CounterSet counters;
  for (const uint32_t pmu : machine.pmus_for(event)) {
    request.pmu = pmu;
    if (auto added = counters.add(access.open_counter(request)); !added) return added;
  }
  if (!stays_at_zero(event, counters)) return {};
  return Error{.cause = "its PMU counts nothing", .system_code = ENODATA};
}

// Fails if the event cannot be sampled. Otherwise, says whether it can be sampled in the kernel
// too.
Result<bool> probe_event(Access& access, const Machine& machine, const CountedEvent& event) {
  if (try_event(access, machine, event, CounterRequest::kernel)) return true;
  const auto tried = try_event(access, machine, event, 0);
  if (tried) return false;

  const int code = tried.error().system_code;
  if (!event.needs_pmu() || (code != ENODATA && !means_unsupported(code))) return tried.error();
  return Error{
      .cause = fmt::format("this machine cannot count {}: {}", event.name,
                           code == ENODATA ? tried.error().cause : "it has no PMU that does"),
      .fix =
          "Use `-e cpu-clock`. A virtual machine has a PMU only if its hypervisor passes one on.",
      .system_code = EOPNOTSUPP};
}

void clamp_frequency(const Machine& machine, SamplerSetup& setup) {
  const uint32_t limit = std::min(machine.max_frequency, max_timer_frequency);
  if (setup.frequency <= limit) return;
  Advice advice{fmt::format("sampling at {} Hz, the kernel's limit, instead of {} Hz", limit,
                            setup.frequency)};
  if (limit < max_timer_frequency) {
    advice.fix = fmt::format("Raise it with `sudo sysctl kernel.perf_event_max_sample_rate={}`.",
                             std::min(setup.frequency, max_timer_frequency));
  }
  setup.advice.push_back(std::move(advice));
  setup.frequency = limit;
}

}  // namespace

Error unknown_event(std::string_view name) {
  std::string names;
  for (const CountedEvent& event : counted_events()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", event.name);
  }
  return usage_failure("unknown event '{}'", name).with_fix(fmt::format("Choose from {}.", names));
}

Result<SamplerSetup> choose_event(Access& access, const Machine& machine,
                                  const SamplerOptions& options) {
  if (options.frequency == 0) return usage_failure("the frequency must be at least 1 Hz");
  const CountedEvent* const timer = find_counted_event("cpu-clock");
  const CountedEvent* event = options.wall ? timer : find_counted_event("cycles");
  if (!options.event.empty()) event = find_counted_event(options.event);
  if (event == nullptr) return unknown_event(options.event);
  if (options.wall && event != timer) {
    return usage_failure("--wall measures time, so it cannot sample {}", event->name)
        .with_fix("Leave out -e or --wall.");
  }

  if (options.wall && machine.is_clock_shifted) {
    return failure("--wall cannot time sleep in a time namespace that shifts the monotonic clock")
        .with_fix("Run hotline outside that namespace and attach with -p, or leave out --wall.");
  }

  SamplerSetup setup{.frequency = options.frequency};
  Result<bool> sees_kernel = probe_event(access, machine, *event);
  if (!sees_kernel && options.event.empty() && sees_kernel.error().system_code == EOPNOTSUPP) {
    setup.fallbacks.push_back(
        {fmt::format("sampling cpu-clock, as {}", sees_kernel.error().cause)});
    event = timer;
    sees_kernel = probe_event(access, machine, *event);
  }
  if (!sees_kernel) return sees_kernel.error();

  setup.event = event->name;
  setup.unit = event->counts_time() ? "nanoseconds" : "count";
  setup.sees_kernel = *sees_kernel;
  clamp_frequency(machine, setup);
  return setup;
}

}  // namespace hotline
