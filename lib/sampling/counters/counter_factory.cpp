#include "sampling/counters/counter_factory.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "sampling/counters/resource_limits.h"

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

}  // namespace

CounterFactory::CounterFactory(Access& access, Machine machine, const SamplerOptions& options,
                               const SamplerSetup& setup, const CounterOutput& output,
                               const RingPoller& poller)
    : access_(access),
      machine_(std::move(machine)),
      event_(*find_counted_event(setup.event)),
      request_{
          .flags = CounterRequest::side_band | (setup.sees_kernel ? CounterRequest::kernel : 0U),
          .frequency = setup.frequency,
          .type = event_.type,
          .config = static_cast<uint32_t>(event_.config),
          .clock_khz = setup.clock_khz},
      traffic_{.stack_copies_per_second = output.copies_stack ? setup.frequency : 0,
               .has_switches = options.wall && output.has_switch_records,
               .latency = options.latency},
      program_(output.program),
      poller_(poller),
      side_(access, machine_, options, setup, poller) {}

size_t CounterFactory::share_of_memory(size_t rings, size_t cpus) const {
  return traffic_.ring_bytes(rings, {cpus, machine_.cpus.size()},
                             side_.left_of(lockable_bytes(cpus)));
}

CounterRequest CounterFactory::request_for(pid_t tid) const {
  CounterRequest request = request_;
  request.tid = tid;
  // The kernel lowers its limit when any profiler's interrupts take long, and then refuses the
  // frequency that it accepted before. A fixed period is not refused.
  if (!event_.counts_cycles())
    request.frequency = std::min(request.frequency, read_max_frequency());
  return request;
}

bool CounterFactory::open_cpu_rings(const std::vector<int>& cpus) {
  std::vector<int> missing = cpus;
  std::erase_if(missing, [this](int cpu) { return cpu_rings_.contains(cpu); });
  if (missing.empty()) return true;
  const size_t least = traffic_.copies_stacks() ? ring_for_whole_copies : min_ring_bytes;
  const size_t total = cpu_rings_.size() + missing.size();
  // The user's other processes may have locked part of the allowed memory, so try smaller sizes
  // until one fits.
  for (size_t bytes = share_of_memory(total, total); bytes >= least; bytes /= 2) {
    std::map<int, CpuRing> opened;
    for (const int cpu : missing) {
      auto owner = access_.open_counter({.tid = ::getpid(), .cpu = cpu});
      auto ring = owner ? PerfRing::map(owner->get(), bytes) : owner.error();
      if (!ring) break;
      poller_.add(owner->get());
      opened.emplace(cpu, CpuRing{std::move(*owner), std::move(*ring)});
    }
    if (opened.size() == missing.size()) {
      cpu_rings_.merge(opened);
      note_ring_size(bytes);
      return true;
    }
  }
  return false;
}

Result<RingLayout> CounterFactory::choose_layout(size_t threads, const std::vector<int>& cpus) {
  traffic_.is_crowded |= threads > cpus.size();
  const size_t for_switches = traffic_.has_switches ? threads : 0;
  const size_t for_cpu_layout = ((threads + 1) * (1 + side_.count()) + for_switches) * cpus.size();
  const size_t for_thread_layout =
      threads * machine_.pmus_for(event_).size() * (1 + 2 * side_.count()) + for_switches;
  const size_t spare = spare_descriptors(std::max(for_cpu_layout, for_thread_layout));
  const bool is_small = for_cpu_layout <= std::max(max_counters_per_process, for_thread_layout);
  if (is_small && for_cpu_layout <= spare && open_cpu_rings(cpus)) return RingLayout::PerCpu;

  if (for_thread_layout > spare || share_of_memory(threads, cpus.size()) < min_ring_bytes) {
    return out_of_resources(fmt::format("cannot follow {} threads", threads));
  }
  // Keep half of the memory for threads that start later.
  expected_thread_rings_ = 2 * threads;
  thread_ring_bytes_ =
      std::max({share_of_memory(expected_thread_rings_, cpus.size()), min_ring_bytes, page_size()});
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

void CounterFactory::note_ring_size(size_t bytes) {
  time_until_full_ = std::min(time_until_full_, traffic_.time_until_full(bytes));
  if (!traffic_.copies_stacks() || !fix_for_short_copies_.empty()) return;
  const uint32_t copy = traffic_.stack_copy_bytes(bytes);
  if (bytes < ring_for_whole_copies) {
    fix_for_short_copies_ =
        fmt::format("A sample copies only {} KiB of stack, to stay within the limits on {}. {}",
                    copy >> 10, describe_resource_limits(), raise_limits);
  } else if (copy < max_stack_copy) {
    fix_for_short_copies_ = fmt::format(
        "At this rate a sample copies only {} KiB of stack. Lower -F, or raise `ulimit -l`.",
        copy >> 10);
  }
}

// For a counter that writes to that CPU's ring.
CounterRequest CounterFactory::on_cpu(CounterRequest request, int cpu) {
  request.cpu = cpu;
  request.pmu = machine_.pmu_of(cpu);
  request.stack_bytes = traffic_.stack_copy_bytes(cpu_rings_.at(cpu).ring.size());
  return request;
}

int CounterFactory::program_for(const CounterRequest& request) const {
  return request.frequency > 0 ? program_ : CounterSet::none;
}

Result<void> CounterFactory::add_switch_counter(ThreadCounters& thread,
                                                const CounterRequest& beside, int ring) {
  if (!traffic_.has_switches) return {};
  const uint32_t shared = beside.flags & (CounterRequest::inherit | CounterRequest::from_exec);
  return thread.switches.add(
      access_.open_counter(
          {.tid = beside.tid, .cpu = beside.cpu, .flags = shared | CounterRequest::switches}),
      ring);
}

Result<ThreadCounters> CounterFactory::open_on_each_cpu(CounterRequest request,
                                                        const std::vector<int>& cpus) {
  request.flags |= CounterRequest::inherit;
  ThreadCounters thread;
  for (const int cpu : cpus) {
    request = on_cpu(request, cpu);
    const int ring = cpu_rings_.at(cpu).owner.get();
    auto added = thread.counters.add(access_.open_counter(request), ring, program_for(request));
    if (added) added = add_switch_counter(thread, request, ring);
    if (!added) return added.error();
  }
  return thread;
}

Result<ThreadCounters> CounterFactory::open_with_own_ring(CounterRequest request,
                                                          size_t ring_bytes) {
  request.stack_bytes = traffic_.stack_copy_bytes(ring_bytes);
  ThreadCounters thread;
  int owner = CounterSet::none;  // The first counter.
  for (const uint32_t pmu : machine_.pmus_for(event_)) {
    request.pmu = pmu;
    auto counter = access_.open_counter(request);
    const int fd = counter ? counter->get() : CounterSet::none;
    const auto added = thread.counters.add(std::move(counter), owner, program_for(request));
    if (!added) return added.error();
    if (thread.ring) continue;

    auto ring = PerfRing::map(fd, ring_bytes);
    if (!ring) return ring.error().caused_by(ENOBUFS);
    thread.ring = std::move(*ring);
    owner = fd;
    // One counter of the thread is enough for these records.
    request.flags &= ~CounterRequest::side_band;
  }
  if (const auto added = add_switch_counter(thread, request, owner); !added) return added.error();
  poller_.add(owner);
  note_ring_size(ring_bytes);
  return thread;
}

Result<ThreadCounters> CounterFactory::open_with_largest_ring(const CounterRequest& request) {
  for (size_t bytes = thread_ring_bytes_;; bytes /= 2) {
    auto thread = open_with_own_ring(request, bytes);
    if (thread || thread.error().system_code != ENOBUFS) return thread;
    if (bytes <= std::max(min_ring_bytes, page_size())) return thread;
  }
}

Result<void> CounterFactory::add_side_counters(ThreadCounters& thread, const CounterRequest& beside,
                                               const CounterPlan& plan) {
  if (side_.count() == 0) return {};
  const size_t lockable = lockable_bytes(plan.cpus.size());
  auto side = plan.is_inherited() ? side_.open(beside, plan.cpus, plan.cpus.size(), lockable)
                                  : side_.open(beside, {}, expected_thread_rings_, lockable);
  if (!side) return side.error();
  thread.side = std::move(*side);
  return {};
}

Result<ThreadCounters> CounterFactory::open(pid_t tid, const CounterPlan& plan, FollowFrom from) {
  CounterRequest request = request_for(tid);
  if (plan.cgroup) request.frequency = 0;
  if (from == FollowFrom::Exec) request.flags |= CounterRequest::from_exec;
  auto thread =
      plan.is_inherited() ? open_on_each_cpu(request, plan.cpus) : open_with_largest_ring(request);
  if (thread) {
    if (const auto added = add_side_counters(*thread, request, plan); !added)
      thread = added.error();
  }
  if (thread && from == FollowFrom::Now) {
    thread->side.counters->enable();
    thread->counters.enable();
    thread->switches.enable();
  }
  if (!thread && (thread.error().system_code == EMFILE || thread.error().system_code == ENOBUFS)) {
    return out_of_resources("cannot follow every thread");
  }
  return thread;
}

Result<void> CounterFactory::count_cgroup_of(pid_t pid, const std::vector<int>& cpus,
                                             CgroupCounters& cgroup) {
  CounterRequest request = request_for(pid);
  request.flags &= CounterRequest::kernel;
  for (const int cpu : cpus) {
    if (std::ranges::count(cgroup.cpus, cpu) > 0) continue;
    request = on_cpu(request, cpu);
    auto added = cgroup.counters.add(access_.open_cgroup_counter(request, program_for(request)),
                                     cpu_rings_.at(cpu).owner.get());
    if (!added) return added;
    cgroup.cpus.push_back(cpu);
  }
  cgroup.counters.enable();
  return {};
}

UniqueFd CounterFactory::pin_counters_to(pid_t tid) {
  // The kernel swaps only counters that are all inherited, so one that is not prevents it. It is
  // never enabled.
  CounterRequest request = request_for(tid);
  request.flags = 0;
  request.pmu = machine_.pmus_for(event_).front();
  return access_.open_counter(request).value_or(UniqueFd());
}

bool CounterFactory::drain_cpu_rings(const RecordVisitor& visit) {
  bool had_room = true;
  for (auto& [cpu, each] : cpu_rings_) had_room &= each.ring.drain(visit);
  return had_room;
}

std::vector<int> CounterFactory::busy_cpus() const {
  std::vector<int> cpus;
  for (const auto& [cpu, each] : cpu_rings_) {
    if (each.ring.has_news()) cpus.push_back(cpu);
  }
  side_.find_busy_cpus(cpus);
  return cpus;
}

}  // namespace hotline
