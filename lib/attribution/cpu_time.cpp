#include "attribution/cpu_time.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace hotline {
namespace {

// The sampler reports each process's time about four times as often.
constexpr Duration time_for_a_report = std::chrono::milliseconds(400);

}  // namespace

void CpuTime::learn(const Observation& observation) {
  if (observation.kind != Observation::Kind::Running) return;
  processes_[observation.thread->process].open.weight += observation.values.cost.weight;
}

// Time without a sample goes to the next samples.
void CpuTime::cpu_time_used(ProcessId process, Timestamp time, Duration used) {
  auto& [closed, open, ended] = processes_[process];
  open.nanoseconds += static_cast<double>(used.count());
  open.end = time;
  if (!open.has_rate()) return;
  whole_.weight += open.weight;
  whole_.nanoseconds += open.nanoseconds;
  closed.push_back(std::exchange(open, {}));
}

void CpuTime::process_ended(ProcessId process, Timestamp time) { processes_[process].ended = time; }

Duration CpuTime::delay_for(const Observation& observation) {
  return observation.is_side ? Duration() : time_for_a_report;
}

// A process that has ended before its time could be read gets the average rate.
const CpuTime::Span& CpuTime::span_of(const Observation& observation) const {
  const auto process = processes_.find(observation.thread->process);
  if (observation.is_kernel_time || process == processes_.end()) return whole_;
  const std::deque<Span>& spans = process->second.closed;
  const auto span = std::ranges::lower_bound(spans, observation.time, {}, &Span::end);
  return span != spans.end() ? *span : whole_;
}

void CpuTime::apply(Observation& observation) {
  const Span& span = span_of(observation);
  auto& [samples, weight] = observation.values.cost;
  double& nanoseconds = observation.values.extra[Observation::cpu_time_index];
  if (!span.has_rate()) {
    // The kernel aims at one sample in each period.
    nanoseconds = samples * static_cast<double>(period_.count());
  } else if (observation.is_kernel_time) {
    weight = std::round(nanoseconds * span.weight / span.nanoseconds);
  } else {
    nanoseconds = std::round(weight * span.nanoseconds / span.weight);
  }
}

void CpuTime::forget_before(Timestamp time) {
  std::erase_if(processes_, [&](const auto& process) {
    return process.second.ended && *process.second.ended < time;
  });
  for (Process& process : processes_ | std::views::values) {
    std::erase_if(process.closed, [&](const Span& span) { return span.end < time; });
  }
}

}  // namespace hotline
