#include "sampling/counters/side_counters.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "sampling/counters/resource_limits.h"
#include "sampling/rings/perf_records.h"
#include "sampling/rings/ring_sizes.h"

namespace hotline {
namespace {

constexpr size_t most_bytes_in_side_rings = size_t{32} << 20;
constexpr size_t room_beside_stack_copy = 512;
constexpr Duration refill_interval = std::chrono::milliseconds(2);
// With more rings than this in a storm of faults, each gets a smaller share of the samples.
constexpr double rings_at_full_rate = 4;

// A small ring gets shorter copies of the stack. The rest of a deep one is read later.
uint32_t stack_bytes_for(size_t ring_bytes) {
  const size_t record = std::min(ring_bytes / min_samples_in_ring, size_t{64} << 10);
  return static_cast<uint32_t>(record - room_beside_stack_copy);
}

}  // namespace

struct SideCounters::Ring {
  size_t stream = 0;
  UniqueFd owner;  // A dummy event, so that the ring outlives the counters that write to it.
  PerfRing ring;
  uint64_t dropped = 0;  // Since its last sample.

  size_t sample_bytes() const { return stack_bytes_for(ring.size()) + room_beside_stack_copy; }
};

SideCounters::SideCounters(Access& access, const Machine& machine, const SamplerOptions& options,
                           const SamplerSetup& setup, const RingPoller& poller)
    : access_(access), machine_(machine), poller_(poller) {
  const auto add = [&](Stream stream) {
    stream.request.type = stream.event->type;
    stream.request.config = static_cast<uint32_t>(stream.event->config);
    streams_.push_back(stream);
  };
  for (const auto& [name, clock_khz] : setup.further_events) {
    add({.index = static_cast<uint32_t>(streams_.size()),
         .event = find_counted_event(name),
         .request = {.frequency = setup.frequency, .clock_khz = clock_khz},
         .wanted_ring_bytes = size_t{2} << 20});
  }
  if (!options.memory) return;
  const CountedEvent* const faults = find_counted_event("page-faults");
  add({.kind = SideSample::Kind::SpacedFault,
       .event = faults,
       .request = {.frequency = 1, .fault_period = SideSample::faults_between_spaced},
       .wanted_ring_bytes = size_t{2} << 20,
       .most_per_second = 2000});
  add({.kind = SideSample::Kind::AnyFault,
       .event = faults,
       .request = {.frequency = 1, .fault_period = 1},
       .wanted_ring_bytes = size_t{512} << 10,
       .most_per_second = 500});
}

// A little over half: of the usual 516 KiB for each CPU, a main ring needs 256 KiB and a page.
size_t SideCounters::left_of(size_t lockable) const {
  return streams_.empty() ? lockable : lockable / 2 + lockable / 100;
}

// The user's other processes may have locked part of the allowed memory, so it tries smaller sizes.
std::shared_ptr<SideCounters::Ring> SideCounters::open_ring(size_t stream,
                                                            const CounterRequest& owner,
                                                            size_t bytes) {
  auto counter = access_.open_counter(owner);
  for (; counter && bytes >= min_ring_bytes; bytes /= 2) {
    auto mapped = PerfRing::map(counter->get(), bytes);
    if (!mapped) continue;
    poller_.add(counter->get());
    auto ring = std::make_shared<Ring>(Ring{stream, std::move(*counter), std::move(*mapped)});
    all_rings_.push_back(ring);
    return ring;
  }
  if (counter || counter.error().system_code != ESRCH) {
    advice_.add({fmt::format("{} are not sampled everywhere, to stay within the limits on {}",
                             streams_[stream].event->name, describe_resource_limits()),
                 "Raise them with `ulimit -n` and `ulimit -l`."});
  }
  return nullptr;
}

std::shared_ptr<SideCounters::Ring> SideCounters::ring_for(size_t stream,
                                                           const CounterRequest& request,
                                                           size_t bytes, OfThread& thread) {
  if (request.cpu >= 0) {
    std::shared_ptr<Ring>& ring = cpu_rings_[{stream, request.cpu}];
    if (!ring) ring = open_ring(stream, {.tid = ::getpid(), .cpu = request.cpu}, bytes);
    return ring;
  }
  return thread.rings.emplace_back(open_ring(stream, {.tid = request.tid}, bytes));
}

Result<SideCounters::OfThread> SideCounters::open(const CounterRequest& beside,
                                                  const std::vector<int>& cpus, size_t rings,
                                                  size_t lockable) {
  OfThread thread;
  for (size_t i = 0; i < streams_.size(); ++i) {
    const Stream& stream = streams_[i];
    const size_t share =
        std::min(lockable - left_of(lockable), most_bytes_in_side_rings) / rings / streams_.size();
    const size_t bytes = std::bit_floor(std::clamp(std::max(share, page_size()) - page_size(),
                                                   min_ring_bytes, stream.wanted_ring_bytes));
    std::vector<std::pair<int, uint32_t>> places;  // Each is a CPU and a PMU.
    places.reserve(cpus.size());
    for (const int cpu : cpus) places.emplace_back(cpu, machine_.pmu_of(cpu));
    if (cpus.empty()) {
      for (const uint32_t pmu : machine_.pmus_for(*stream.event)) places.emplace_back(-1, pmu);
    }

    CounterRequest request = stream.request;
    request.tid = beside.tid;
    request.flags = beside.flags & (CounterRequest::kernel | CounterRequest::from_exec);
    request.flags |= CounterRequest::signals;
    if (!cpus.empty()) request.flags |= CounterRequest::inherit;
    request.frequency = std::min(request.frequency, read_max_frequency());
    for (const auto& place : places) {
      std::tie(request.cpu, request.pmu) = place;
      const std::shared_ptr<Ring> ring = ring_for(i, request, bytes, thread);
      if (!ring) continue;
      request.stack_bytes = stack_bytes_for(ring->ring.size());
      const auto added = thread.counters.add(access_.open_counter(request), ring->owner.get());
      if (!added) return added.error();
    }
  }
  return thread;
}

void SideCounters::read(Ring& ring, const Visitor& visit) {
  const Stream& stream = streams_[ring.stream];
  const bool is_fault = stream.kind != SideSample::Kind::Event;
  ring.ring.read([&](Bytes bytes, size_t room) {
    SideSample side{.kind = stream.kind, .index = stream.index};
    PerfRecord decoded =
        is_fault ? decode_fault_record(bytes, side.address) : decode_perf_record(bytes);
    auto* const record = std::get_if<Record>(&decoded);
    if (record == nullptr) return;
    if (const auto* lost = std::get_if<RecordsLost>(&record->event.what)) {
      (is_fault ? ring.dropped : lost_samples_) += lost->count;
    } else if (std::holds_alternative<Sample>(record->event.what)) {
      side.dropped_before = std::exchange(ring.dropped, 0);
      side.may_drop_next = room < ring.sample_bytes();
      visit(std::move(*record), std::move(side));
    }
  });
}

void SideCounters::drain(const Visitor& visit) {
  if (streams_.empty()) return;
  const Timestamp now = Clock::now();
  const double seconds = seconds_in(now - std::exchange(drained_, now));
  const double share =
      rings_at_full_rate / std::max(static_cast<double>(waiting_rings_), rings_at_full_rate);
  waiting_rings_ = 0;
  std::erase_if(all_rings_, [](const auto& ring) { return ring.expired(); });
  for (const auto& each : all_rings_) {
    const std::shared_ptr<Ring> ring = each.lock();
    read(*ring, visit);
    const double rate = streams_[ring->stream].most_per_second;
    const auto all = static_cast<double>(ring->ring.size());
    const double earned = rate * share * seconds * static_cast<double>(ring->sample_bytes());
    if (!ring->ring.release(static_cast<size_t>(rate > 0 ? std::min(earned, all) : all))) {
      ++waiting_rings_;
    }
  }
  next_drain_ = waiting_rings_ > 0 ? now + refill_interval : Timestamp::max();
}

}  // namespace hotline
