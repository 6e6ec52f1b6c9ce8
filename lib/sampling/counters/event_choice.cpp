#include "sampling/counters/event_choice.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/text.h"
#include "sampling/counters/counter_set.h"

namespace hotline {
namespace {

// The kernel's timer fires at most every 10 us, whatever rate it accepts.
constexpr uint32_t max_timer_frequency = 100'000;

bool means_unsupported(int code) {
  return code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == EINVAL;
}

// How many events pass in a millisecond while this thread spins. It is the best of several, as a
// processor speeds up under load and a hypervisor can steal time.
uint32_t events_per_millisecond(const CounterSet& counters) {
  constexpr Duration slice = std::chrono::milliseconds(1);
  constexpr int enough_slices = 8;
  // If the PMU is shared, the kernel rotates its events at each tick. Wait long enough for our
  // turn.
  const Duration deadline = thread_cpu_time() + 50 * slice;
  double best = 0;
  counters.enable();
  for (int slices = 0; slices < enough_slices && thread_cpu_time() < deadline;) {
    const CounterReading before = counters.read();
    for (const Timestamp end = Clock::now() + slice; Clock::now() < end;) {
      // Reading the clock may take a system call, which a user's counter leaves out.
      for (volatile int step = 0; step < 10'000;) step = step + 1;
    }
    const CounterReading after = counters.read();
    const Duration running = after.running - before.running;
    if (running < slice / 2 || after.count == before.count) continue;
    best = std::max(best, static_cast<double>(after.count - before.count) / seconds_in(running));
    ++slices;
  }
  return static_cast<uint32_t>(best / 1000);
}

// What a trial on the calling thread has shown of an event.
struct Trial {
  bool sees_kernel = false;
  uint32_t clock_khz = 0;
};

Result<Trial> try_event(Access& access, const Machine& machine, const CountedEvent& event,
                        uint32_t flags) {
  CounterRequest request{.tid = ::gettid(),
                         .flags = flags,
                         .frequency = 1,
                         .type = event.type,
                         .config = static_cast<uint32_t>(event.config)};
  CounterSet counters;
  for (const uint32_t pmu : machine.pmus_for(event)) {
    request.pmu = pmu;
    if (const auto added = counters.add(access.open_counter(request)); !added) return added.error();
  }
  Trial trial{.sees_kernel = (flags & CounterRequest::kernel) != 0};
  // Some hypervisors offer a PMU that never counts. A running thread always uses cycles and
  // instructions, so those two events can be checked.
  if (!event.counts_cycles() && event.name != "instructions") return trial;
  const uint32_t rate = events_per_millisecond(counters);
  if (rate == 0) return Error{.cause = "its PMU counts nothing", .system_code = ENODATA};
  // A processor that was idle may not have sped up yet. The floor keeps the samples from coming
  // more than twice as often as asked once it has.
  if (event.counts_cycles()) trial.clock_khz = std::max(rate, machine.top_clock_khz / 2);
  return trial;
}

// Fails if the event cannot be sampled.
Result<Trial> probe_event(Access& access, const Machine& machine, const CountedEvent& event) {
  if (auto in_kernel = try_event(access, machine, event, CounterRequest::kernel)) return in_kernel;
  auto tried = try_event(access, machine, event, 0);
  if (tried) return tried;

  const int code = tried.error().system_code;
  if (!event.needs_pmu() || (code != ENODATA && !means_unsupported(code))) return tried;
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

Result<std::vector<const CountedEvent*>> events_named(std::string_view list) {
  std::vector<const CountedEvent*> events;
  if (list.empty()) return events;
  for (const std::string_view name : split(list, ',')) {
    const CountedEvent* const event = find_counted_event(trim(name));
    if (event == nullptr) return unknown_event(name);
    if (std::ranges::count(events, event) > 0) {
      return usage_failure("the event {} is named twice", event->name).with_fix("Name it once.");
    }
    events.push_back(event);
  }
  if (events.empty()) return unknown_event(list);
  if (events.size() > most_events) {
    return usage_failure("up to {} events can be sampled at once", most_events)
        .with_fix("Record the others in another run.");
  }
  return events;
}

Result<SamplerSetup> choose_event(Access& access, const Machine& machine,
                                  const SamplerOptions& options) {
  if (options.frequency == 0) return usage_failure("the frequency must be at least 1 Hz");
  const CountedEvent* const timer = find_counted_event("cpu-clock");
  const CountedEvent* event = options.wall ? timer : find_counted_event("cycles");
  const auto named = events_named(options.event);
  if (!named) return named.error();
  if (!named->empty()) event = named->front();
  if (options.wall && event != timer) {
    return usage_failure("--wall measures time, so it cannot sample {}", event->name)
        .with_fix("Leave out -e or --wall.");
  }

  if (options.wall && machine.is_clock_shifted) {
    return failure("--wall cannot time sleep in a time namespace that shifts the monotonic clock")
        .with_fix("Run hotline outside that namespace and attach with -p, or leave out --wall.");
  }

  SamplerSetup setup{.frequency = options.frequency};
  Result<Trial> trial = probe_event(access, machine, *event);
  if (!trial && options.event.empty() && trial.error().system_code == EOPNOTSUPP) {
    setup.fallbacks.push_back({fmt::format("sampling cpu-clock, as {}", trial.error().cause)});
    event = timer;
    trial = probe_event(access, machine, *event);
  }
  if (!trial) return trial.error();

  setup.event = event->name;
  setup.unit = event->counts_time() ? "nanoseconds" : "count";
  setup.sees_kernel = trial->sees_kernel && options.wants_kernel;
  setup.clock_khz = trial->clock_khz;
  for (size_t i = 1; i < named->size(); ++i) {
    const Result<Trial> further = probe_event(access, machine, *(*named)[i]);
    if (!further) return further.error();
    setup.further_events.push_back({std::string((*named)[i]->name), further->clock_khz});
  }
  clamp_frequency(machine, setup);
  return setup;
}

}  // namespace hotline
