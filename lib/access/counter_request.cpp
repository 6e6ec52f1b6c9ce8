#include "access/counter_request.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "access/sampled_registers.h"

namespace hotline {
namespace {

constexpr uint64_t load_misses_of(uint64_t cache) {
  return cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
}

constexpr auto event_table = std::to_array<CountedEvent>({
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, load_misses_of(PERF_COUNT_HW_CACHE_L1D)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, load_misses_of(PERF_COUNT_HW_CACHE_LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, load_misses_of(PERF_COUNT_HW_CACHE_DTLB)},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
});

// No processor is slower. The floor keeps a wrong figure from causing a storm of interrupts.
constexpr uint32_t slowest_clock_khz = 200'000;

Result<void> fill_sampling(const CounterRequest& request, perf_event_attr& attributes) {
  const auto event = std::ranges::find_if(event_table, [&](const CountedEvent& each) {
    return each.type == request.type && each.config == request.config;
  });
  if (event == event_table.end()) return failure("no such event").caused_by(EINVAL);

  attributes.type = event->type;
  attributes.config = event->config;
  if (event->needs_pmu()) attributes.config |= uint64_t{request.pmu} << PERF_PMU_TYPE_SHIFT;
  if ((request.flags & CounterRequest::every_event) != 0 || request.fault_period > 0) {
    if (event->name != "page-faults") {
      return failure("{} is too frequent to sample each", event->name).caused_by(EINVAL);
    }
    attributes.sample_period = std::max(request.fault_period, 1U);
  } else if (event->counts_cycles()) {
    // Given a frequency, the kernel would start each new thread at a period of one cycle, with a
    // burst of samples, and would keep the scheduler's tick running on tickless CPUs.
    const uint64_t hertz = uint64_t{1000} * std::max(request.clock_khz, slowest_clock_khz);
    attributes.sample_period = std::max<uint64_t>(hertz / request.frequency, 1);
  } else {
    attributes.freq = 1;
    attributes.sample_freq = request.frequency;
  }
  attributes.wakeup_events = (request.flags & CounterRequest::signals) != 0 ? 1 : 0;
  // Asked for the period of a software event, the kernel ignores a fixed one and samples each.
  attributes.sample_type |= request.fault_period > 0 ? PERF_SAMPLE_IP | PERF_SAMPLE_ADDR
                                                     : PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  if (request.fault_period > 0 && request.stack_bytes == 0) return {};
  attributes.sample_type |= PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = arch::sampled_register_mask;
  attributes.exclude_callchain_user = 1;
  if (request.stack_bytes > 0) {
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = request.stack_bytes;
  }
  return {};
}

}  // namespace

bool CountedEvent::needs_pmu() const { return type != PERF_TYPE_SOFTWARE; }

bool CountedEvent::counts_time() const { return !needs_pmu() && config == PERF_COUNT_SW_CPU_CLOCK; }

bool CountedEvent::counts_cycles() const { return name == "cycles"; }

bool CountedEvent::tracks_time() const { return counts_time() || name.ends_with("cycles"); }

std::span<const CountedEvent> counted_events() { return event_table; }

const CountedEvent* find_counted_event(std::string_view name) {
  const auto event = std::ranges::find(event_table, name, &CountedEvent::name);
  return event == event_table.end() ? nullptr : &*event;
}

Result<void> fill_attributes(const CounterRequest& request, perf_event_attr& attributes) {
  // To the kernel, 0 is the caller and -1 is everyone.
  if (request.tid <= 0) return failure("{} is no thread", request.tid).caused_by(EINVAL);
  const auto has = [&](CounterRequest::Flag flag) { return (request.flags & flag) != 0; };

  attributes = {};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  // The counter for switch records is a cpu-clock, like the sampling one. A counter of another kind
  // would slow each context switch more.
  attributes.config = has(CounterRequest::switches) ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
  attributes.disabled = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
  attributes.sample_id_all = 1;
  attributes.read_format =
      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.exclude_kernel = attributes.exclude_callchain_kernel = !has(CounterRequest::kernel);
  attributes.exclude_hv = attributes.exclude_kernel;
  attributes.inherit = has(CounterRequest::inherit);
  attributes.enable_on_exec = has(CounterRequest::from_exec);
  attributes.context_switch = has(CounterRequest::switches);
  if (has(CounterRequest::side_band)) {
    attributes.mmap = attributes.mmap2 = attributes.task = 1;
    attributes.comm = attributes.comm_exec = 1;
  }
  return request.frequency > 0 ? fill_sampling(request, attributes) : Result<void>();
}

}  // namespace hotline
