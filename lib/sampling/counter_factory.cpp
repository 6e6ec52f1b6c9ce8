#include "sampling/counter_factory.h"

#include <unistd.h>

#include <algorithm>

#include "sampling/resource_limits.h"

namespace hotline {
namespace {

// Every new thread copies all its parent's counters, and each takes kernel memory and time to open.
constexpr size_t max_counters_per_process = 4096;

constexpr std::string_view raise_limits =
    "Raise them with `ulimit -n` and `ulimit -l`, or in /etc/security/limits.conf.";

Error out_of_resources(std::string_view what) {
  return failure("{} within the limits on {}", what, describe_resource_limits())
      .with_fix(std::string(raise_limits));
}

bool is_out_of_locked_memory(const Error& error) {
  return error.system_code == EPERM || error.system_code == ENOMEM;
}

}  // namespace

bool ThreadCounters::include(uint64_t counter_id) const {
  // The kernel numbers counters in the order of their opening.
  return std::ranges::binary_search(counters, counter_id, {}, &Counter::id);
}

CounterFactory::CounterFactory(Access& access, Machine machine, const SamplerOptions& options,
                               const SamplerSetup& setup, const BpfChannel* bpf,
                               const Doorbell& doorbell)
    : access_(access),
      machine_(std::move(machine)),
      event_(*find_counted_event(setup.event)),
      request_{.flags = CounterRequest::changes |
                        (setup.sees_kernel ? CounterRequest::kernel : 0U) |
                        (options.wall ? CounterRequest::switches : 0U),
               .frequency = setup.frequency,
               .stack_bytes = bpf != nullptr ? 0 : max_stack_copy,
               .type = event_.type,
               .config = static_cast<uint32_t>(event_.config)},
      traffic_{.stack_copies_per_second = bpf != nullptr ? 0 : setup.frequency,
               .has_switches = options.wall,
               .latency = options.latency},
      bpf_(bpf),
      doorbell_(doorbell) {}

size_t CounterFactory::share_of_memory(size_t rings) const {
  return traffic_.ring_bytes(rings, lockable_bytes(machine_.cpus.size()));
}

bool CounterFactory::open_cpu_rings() {
  if (!cpu_rings_.empty()) return true;
  const size_t least = bpf_ != nullptr ? min_ring_bytes : ring_for_whole_copies;
  // The user's other processes may hold part of the allowance, so only trying tells.
  for (size_t bytes = share_of_memory(machine_.cpus.size()); bytes >= least; bytes /= 2) {
    for (const int cpu : machine_.cpus) {
      auto ring = PerfRing::open(access_, ::getpid(), cpu, bytes);
      if (!ring) break;
      doorbell_.watch(ring->fd());
      cpu_rings_.push_back(std::move(*ring));
    }
    if (cpu_rings_.size() == machine_.cpus.size()) return true;
    cpu_rings_.clear();
  }
  return false;
}

Result<RingLayout> CounterFactory::plan(size_t threads) {
  const size_t cpus = machine_.cpus.size();
  const size_t for_cpu_layout = (threads + 1) * cpus;
  const size_t for_thread_layout = threads * (machine_.pmus_for(event_).size() + 1);
  const size_t spare = spare_descriptors(std::max(for_cpu_layout, for_thread_layout));
  const bool is_small = for_cpu_layout <= std::max(max_counters_per_process, for_thread_layout);
  if (is_small && for_cpu_layout <= spare && open_cpu_rings()) return RingLayout::PerCpu;

  if (for_thread_layout > spare || share_of_memory(threads) < min_ring_bytes) {
    return out_of_resources(fmt::format("cannot follow {} threads", threads));
  }
  // Half is kept for the threads to come.
  thread_ring_bytes_ = std::max({share_of_memory(2 * threads), min_ring_bytes, page_size()});
  const std::string effect = "new threads are sampled only once they are noticed, a moment late";
  if (is_small) {
    advice_.add(
        {fmt::format("{}, to stay within the limits on {}", effect, describe_resource_limits()),
         std::string(raise_limits)});
  } else {
    advice_.add(
        {fmt::format("{}, as there are too many threads and CPUs to count each pair", effect),
         "Start the program with `hotline record -- COMMAND` to miss nothing."});
  }
  return RingLayout::PerThread;
}

Result<PerfRing> CounterFactory::open_thread_ring(pid_t tid) {
  for (size_t bytes = std::max(thread_ring_bytes_, page_size());; bytes /= 2) {
    auto ring = PerfRing::open(access_, tid, -1, bytes);
    if (ring) doorbell_.watch(ring->fd());
    if (ring || !is_out_of_locked_memory(ring.error())) return ring;
    if (bytes <= std::max(min_ring_bytes, page_size())) {
      return out_of_resources("cannot follow every thread");
    }
  }
}

Result<void> CounterFactory::add_counter(CounterRequest request, const PerfRing& ring,
                                         ThreadCounters& thread) {
  if (ring.size() < ring_for_whole_copies && request.stack_bytes > 0) {
    request.stack_bytes = static_cast<uint32_t>(ring.size() / min_samples_in_ring);
    advice_.add({fmt::format("deep stacks are cut short, to stay within the limits on {}",
                             describe_resource_limits()),
                 std::string(raise_limits)});
  }
  has_tight_rings_ |= ring.size() < traffic_.bytes_in(4 * traffic_.latency);
  auto counter = Counter::open(access_, request);
  if (!counter) return counter.error();
  if (const auto connected = counter->write_to(ring.fd()); !connected) return connected.error();
  if (bpf_ != nullptr) {
    if (auto attached = counter->run_at_overflow(bpf_->fd(BpfFiles::program)); !attached)
      return attached;
  }
  thread.counters.push_back(std::move(*counter));
  return {};
}

Result<void> CounterFactory::add_counters(CounterRequest request, RingLayout layout,
                                          ThreadCounters& thread) {
  if (layout == RingLayout::PerCpu) {
    request.flags |= CounterRequest::inherit;
    for (size_t i = 0; i < cpu_rings_.size(); ++i) {
      request.cpu = machine_.cpus[i];
      request.pmu = machine_.pmu_of(request.cpu);
      if (auto added = add_counter(request, cpu_rings_[i], thread); !added) return added;
    }
    return {};
  }
  auto ring = open_thread_ring(request.tid);
  if (!ring) return ring.error();
  thread.ring = std::move(*ring);
  for (const uint32_t pmu : machine_.pmus_for(event_)) {
    request.pmu = pmu;
    if (auto added = add_counter(request, *thread.ring, thread); !added) return added;
    request.flags &= ~(CounterRequest::changes | CounterRequest::switches);  // Once is enough.
  }
  return {};
}

Result<ThreadCounters> CounterFactory::open(pid_t tid, RingLayout layout, FollowFrom from) {
  CounterRequest request = request_;
  request.tid = tid;
  if (from == FollowFrom::Exec) request.flags |= CounterRequest::from_exec;
  ThreadCounters thread;
  if (const auto added = add_counters(request, layout, thread); !added) {
    if (added.error().system_code == EMFILE) return out_of_resources("cannot follow every thread");
    return added.error();
  }
  if (from == FollowFrom::Now) std::ranges::for_each(thread.counters, &Counter::enable);
  return thread;
}

}  // namespace hotline
