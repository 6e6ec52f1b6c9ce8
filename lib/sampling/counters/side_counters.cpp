#include "sampling/counters/side_counters.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "sampling/counters/resource_limits.h"
#include "sampling/huge_pages.h"
#include "sampling/rings/ring_sizes.h"

namespace hotline {
namespace {

constexpr size_t most_bytes_in_side_rings = size_t{32} << 20;
constexpr Duration side_drain_interval = std::chrono::milliseconds(2);
constexpr Duration storm_watch_interval = std::chrono::microseconds(500);
// With more rings than this in a storm of faults, each gets a smaller share of the attention.
constexpr double rings_at_full_rate = 4;
// A pause takes an interrupt for each thread, and so does its end. With very many threads, pauses
// are spaced out to take at most a tenth of a CPU.
constexpr int interval_per_time_spent_on_a_pause = 20;

double share_among(size_t rings) {
  return rings_at_full_rate / std::max(static_cast<double>(rings), rings_at_full_rate);
}

}  // namespace

SideCounters::SideCounters(Access& access, const Machine& machine, const SamplerOptions& options,
                           const SamplerSetup& setup, const RingPoller& poller)
    : access_(access), machine_(machine), poller_(poller) {
  const auto add = [&](Stream stream) {
    stream.request.type = stream.event->type;
    stream.request.config = static_cast<uint32_t>(stream.event->config);
    streams_.push_back(stream);
  };
  for (const auto& [name, clock_khz] : setup.further_events) {
    add({.contents = {.index = static_cast<uint32_t>(streams_.size())},
         .event = find_counted_event(name),
         .request = {.frequency = setup.frequency, .clock_khz = clock_khz},
         .wanted_ring_bytes = size_t{2} << 20});
  }
  if (!options.memory) return;
  const CountedEvent* const faults = find_counted_event("page-faults");
  add({.contents = {.kind = SideSample::Kind::BoundaryFault},
       .event = faults,
       .request = {.frequency = 1, .fault_period = faults_between_boundary_faults},
       .wanted_ring_bytes = size_t{64} << 10});
  add({.contents = {.kind = SideSample::Kind::AnyFault, .most_per_second = 500},
       .event = faults,
       .request = {.frequency = 1, .fault_period = 1},
       .wanted_ring_bytes = size_t{512} << 10});
  add({.contents = {.kind = SideSample::Kind::SpacedFault, .most_per_second = 2000},
       .event = faults,
       .request = {.frequency = 1, .fault_period = SideSample::faults_between_spaced},
       .wanted_ring_bytes = size_t{2} << 20});
}

// A little over half: of the usual 516 KiB for each CPU, a main ring needs 256 KiB and a page.
size_t SideCounters::left_of(size_t lockable) const {
  return streams_.empty() ? lockable : lockable / 2 + lockable / 100;
}

// The user's other processes may have locked part of the allowed memory, so it tries smaller sizes.
std::shared_ptr<SideRing> SideCounters::open_ring(size_t stream, const CounterRequest& owner,
                                                  size_t bytes, std::shared_ptr<FaultStorm> storm) {
  auto counter = access_.open_counter(owner);
  for (; counter && bytes >= min_ring_bytes; bytes /= 2) {
    auto mapped = PerfRing::map(counter->get(), bytes);
    if (!mapped) continue;
    auto ring = std::make_shared<SideRing>(std::move(*counter), std::move(*mapped),
                                           streams_[stream].contents, std::move(storm), poller_);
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

std::shared_ptr<SideRing> SideCounters::cpu_ring(size_t stream, int cpu, size_t bytes) {
  std::shared_ptr<FaultStorm>& storm = cpu_storms_[cpu];
  if (!storm) storm = std::make_shared<FaultStorm>();
  std::shared_ptr<SideRing>& ring = cpu_rings_[{stream, cpu}];
  if (!ring) ring = open_ring(stream, {.tid = ::getpid(), .cpu = cpu}, bytes, storm);
  return ring;
}

Result<SideCounters::OfThread> SideCounters::open(const CounterRequest& beside,
                                                  const std::vector<int>& cpus, size_t rings,
                                                  size_t lockable) {
  OfThread thread;
  const auto own_storm = std::make_shared<FaultStorm>();
  size_t room = std::min(lockable - left_of(lockable), most_bytes_in_side_rings) / rings;
  for (size_t i = 0; i < streams_.size(); ++i) {
    const Stream& stream = streams_[i];
    const size_t share = room / (streams_.size() - i);
    const size_t bytes = std::bit_floor(std::clamp(std::max(share, page_size()) - page_size(),
                                                   min_ring_bytes, stream.wanted_ring_bytes));
    room -= std::min(room, bytes + page_size());
    std::vector<std::pair<int, uint32_t>> places;  // Each is a CPU and a PMU.
    places.reserve(cpus.size());
    for (const int cpu : cpus) places.emplace_back(cpu, machine_.pmu_of(cpu));
    if (cpus.empty()) {
      for (const uint32_t pmu : machine_.pmus_for(*stream.event)) places.emplace_back(-1, pmu);
    }

    CounterRequest request = stream.request;
    request.tid = beside.tid;
    request.flags = beside.flags & (CounterRequest::kernel | CounterRequest::from_exec);
    if (stream.contents.has_stacks()) request.flags |= CounterRequest::signals;
    if (!cpus.empty()) request.flags |= CounterRequest::inherit;
    request.frequency = std::min(request.frequency, read_max_frequency());
    for (const auto& place : places) {
      std::tie(request.cpu, request.pmu) = place;
      const std::shared_ptr<SideRing> ring =
          request.cpu >= 0
              ? cpu_ring(i, request.cpu, bytes)
              : thread.rings.emplace_back(open_ring(i, {.tid = request.tid}, bytes, own_storm));
      if (!ring) continue;
      request.stack_bytes = ring->stack_bytes();
      const auto added = ring->connect(access_.open_counter(request), thread.counters);
      if (!added) return added.error();
    }
  }
  return thread;
}

void SideCounters::find_busy_cpus(std::vector<int>& cpus) const {
  for (const auto& [place, ring] : cpu_rings_) {
    if (ring && ring->has_news()) cpus.push_back(place.second);
  }
}

void SideCounters::drain(const SideRing::Visitor& visit, StackKeeper& keeper) {
  if (streams_.empty()) return;
  const Timestamp now = Clock::now();
  const double seconds = seconds_in(now - std::exchange(drained_, now));
  const double share = share_among(std::exchange(waiting_rings_, 0));
  next_drain_ = Timestamp::max();
  std::erase_if(all_rings_, [](const auto& ring) { return ring.expired(); });
  for (const auto& each : all_rings_) {
    const std::shared_ptr<SideRing> ring = each.lock();
    lost_samples_ += ring->read(visit, keeper, now);
    const bool is_waiting = !ring->release(seconds * share);
    if (is_waiting) ++waiting_rings_;
    if (is_waiting || ring->needs_timer()) next_drain_ = now + side_drain_interval;
  }
}

void SideCounters::pause_unless_too_costly(SideRing& ring, Timestamp now) {
  if (now < next_pause_) return;
  const Duration cpu_time_before = thread_cpu_time();
  ring.set_paused(true);
  next_pause_ = now + interval_per_time_spent_on_a_pause * (thread_cpu_time() - cpu_time_before);
}

void SideCounters::watch_storms(Timestamp now) {
  const bool is_due = now >= next_watch_.value_or(now);
  size_t watched = 0;
  for (const auto& each : all_rings_) {
    const std::shared_ptr<SideRing> ring = each.lock();
    if (!ring || !ring->watches_storm()) continue;
    if (is_due) ring->watch_storm(now);
    if (ring->storm().watched()) ++watched;
  }
  for (const auto& each : all_rings_) {
    const std::shared_ptr<SideRing> ring = each.lock();
    if (!ring || ring->should_pause() == ring->is_paused()) continue;
    ring->is_paused() ? ring->set_paused(false) : pause_unless_too_costly(*ring, now);
  }
  if (!is_due) return;
  const auto interval =
      std::chrono::duration_cast<Duration>(storm_watch_interval / share_among(watched));
  next_watch_ = watched > 0 ? std::optional(now + interval) : std::nullopt;
}

}  // namespace hotline
