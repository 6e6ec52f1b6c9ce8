#include "sampling/cpu_time/fault_sampler.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "sampling/rings/perf_records.h"
#include "sampling/rings/ring_sizes.h"

namespace hotline {

std::optional<FaultSampler> FaultSampler::open(Access& access, pid_t tid) {
  // The ring holds one sample at a time.
  constexpr uint32_t largest_ring = 64 << 10;
  constexpr uint32_t room_beside_stack = 1 << 10;
  for (uint32_t bytes = largest_ring; bytes >= min_ring_bytes; bytes /= 2) {
    auto counter = access.open_counter({.tid = tid,
                                        .flags = CounterRequest::every_event,
                                        .frequency = 1,
                                        .stack_bytes = bytes - room_beside_stack,
                                        .type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_PAGE_FAULTS});
    if (!counter) break;
    if (auto ring = PerfRing::map(counter->get(), bytes)) {
      return FaultSampler(std::move(*counter), std::move(*ring));
    }
  }
  return std::nullopt;
}

// The kernel disables the counter again after one sample. Requests add up, so only one may be open.
void FaultSampler::arm() {
  if (!is_armed_) is_armed_ = ::ioctl(counter_.get(), PERF_EVENT_IOC_REFRESH, 1) == 0;
}

std::optional<Event> FaultSampler::take() {
  std::optional<Event> fault;
  ring_.drain([&](Bytes bytes) {
    PerfRecord decoded = decode_perf_record(bytes);
    auto* const record = std::get_if<Record>(&decoded);
    if (record != nullptr && std::holds_alternative<Sample>(record->event.what)) {
      fault = std::move(record->event);
    }
  });
  if (fault) is_armed_ = false;
  return fault;
}

}  // namespace hotline
