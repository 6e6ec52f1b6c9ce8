#include "sampling/drain/ring_reader.h"

#include <algorithm>
#include <utility>

#include "sampling/rings/perf_records.h"

namespace hotline {
namespace {

// A process that leaves a sampled cgroup goes unsampled for at most this long.
constexpr Duration cgroup_check_interval = std::chrono::milliseconds(100);

// The same for a thread that binds itself to other CPUs. With very many threads, the checks are
// spaced out to take at most 0.5% of a CPU.
constexpr Duration affinity_check_interval = std::chrono::milliseconds(10);
constexpr int interval_per_time_spent_on_affinity = 200;

// Counters are off for a moment at each context switch, even with the PMU to themselves.
constexpr double least_share_of_an_unshared_pmu = 0.95;

// 1 for events that need no PMU.
double share_of_pmu(const SamplerSetup& setup, const CounterReading& counted) {
  const double share = counted.running_share();
  const bool is_shared =
      find_counted_event(setup.event)->needs_pmu() && share < least_share_of_an_unshared_pmu;
  return is_shared ? share : 1;
}

}  // namespace

RingReader::RingReader(Access& access, const Machine& machine, const SamplerOptions& options,
                       SamplerSetup setup, std::unique_ptr<Backend> backend,
                       const RingPoller& poller, EventQueue& queue)
    : setup_(std::move(setup)),
      backend_(std::move(backend)),
      queue_(queue),
      factory_(access, machine, options, setup_, backend_->counter_output(), poller),
      threads_(factory_, options.shares_cgroups),
      interpreters_(setup_.period()),
      sleep_reader_(access) {
  backend_->register_rings(poller);
  if (CpuTimeTracker::is_needed(setup_)) {
    cpu_time_.emplace(access, setup_, std::bind_front(&FollowedThreads::contains, &threads_),
                      std::bind_front(&EventQueue::push, &queue_));
  }
  if (cpu_time_ && setup_.samples_time()) {
    cpu_time_->limit_to([this] { return Duration(threads_.read_counters().count); });
  }
  if (cpu_time_ && options.memory) cpu_time_->watch_for_filling();
  if (!options.wall) return;
  sleeps_.emplace(setup_.period(), backend_->sleep_stacks(),
                  std::bind_front(&EventQueue::push, &queue_));
  switches_ = backend_->make_switch_source(*sleeps_, threads_, machine.cpus.size());
  next_sleep_read_ = {};
}

Result<pid_t> RingReader::follow(pid_t pid, FollowFrom from) {
  auto root = threads_.follow(pid, from, [this] { drain(); });
  if (!root) rescan_.forget_descendants_of(pid);
  return root;
}

void RingReader::unfollow(pid_t pid) {
  drain();
  rescan_.forget_descendants_of(pid);
  threads_.unfollow(pid);
  sleep_reader_.forget(pid);
  deep_stacks_.forget(pid);
}

void RingReader::watch_interpreter(pid_t pid, const InterpreterWatch& watch) {
  backend_->set_interpreter(pid, &watch.layout);
  interpreters_.watch(pid, watch);
  if (cpu_time_) cpu_time_->set_interpreter(pid, std::make_shared<InterpreterWatch>(watch));
  if (sleeps_) {
    // A thread that slept before the attach may have been read already, without Python's frames.
    drain();
    sleeps_->forget_stacks_of(pid);
  }
}

void RingReader::forget_interpreter(pid_t pid) {
  backend_->set_interpreter(pid, nullptr);
  interpreters_.forget(pid);
  if (cpu_time_) cpu_time_->set_interpreter(pid, nullptr);
}

void RingReader::finish() {
  const Timestamp end = Clock::now();
  threads_.stop();
  drain();
  if (sleeps_) read_sleepers();
  drain();  // Delivers the sleepers' stacks, and the records that the sorter held back.
  if (sleeps_) sleeps_->flush(end);
  if (cpu_time_) cpu_time_->finish(end);
}

SamplerSetup RingReader::setup() const {
  SamplerSetup setup = setup_;
  setup.samples_cgroup = threads_.samples_cgroups();
  setup.fix_for_short_copies = factory_.fix_for_short_copies();
  std::ranges::copy(factory_.advice(), std::back_inserter(setup.advice));
  std::ranges::copy(factory_.side_counters().advice(), std::back_inserter(setup.advice));
  if (const double share = share_of_pmu(setup_, threads_.read_counters()); share < 1) {
    setup.shares_pmu = true;
    setup.advice.push_back(
        {fmt::format("other tools use the hardware counters too, so {} were sampled for only "
                     "{:.0f}% of the time",
                     setup_.event, 100 * share),
         "`-e cpu-clock` needs no hardware counter, and samples all of the time."});
  }
  if (const auto& error = threads_.last_failure()) {
    setup.advice.push_back({"some new threads were not sampled: " + error->cause, error->fix});
  }
  if (const auto& error = sleep_reader_.refusal(); error && sleeps_) {
    setup.advice.push_back({"sleep is shown without its stack: " + error->cause, error->fix});
  }
  return setup;
}

SamplerTotals RingReader::totals() const {
  const CounterReading counted = threads_.read_counters();
  // Either figure can be too low: a ring reports a loss only with its next record, and the counters
  // of old kernels do not count losses.
  const uint64_t lost_by_perf = std::max(counted.lost_records, reported_lost_);
  const auto estimated =
      static_cast<uint64_t>(static_cast<double>(counted.count) / share_of_pmu(setup_, counted));
  const bool counts_stolen_time = setup_.samples_time() && stolen_before_.stolen > 0;
  const double stolen = counts_stolen_time ? StolenTime::read().share_since(stolen_before_) : 0;
  return {.counted_weight = estimated + (sleeps_ ? sleeps_->total().count() : 0),
          .lost_records = lost_by_perf + backend_->lost_records() + queue_.dropped() +
                          factory_.side_counters().lost_samples(),
          .throttles = throttles_,
          .stolen_weight = static_cast<uint64_t>(stolen * static_cast<double>(estimated))};
}

Timestamp RingReader::drain_and_poll() {
  drain();
  if (!snapshots_.repeat(Clock::now(), sleep_reader_, sorter_)) queue_.note_change();
  const Timestamp now = drained_until_;
  if (planned_read_) stalls_.note_wake_up(*planned_read_, now);
  factory_.side_counters().watch_storms(now);
  deep_stacks_.expire(now);
  if (now >= next_sleep_read_) {
    read_sleepers();
    next_sleep_read_ = now + sleeps_->read_interval();
  }
  if (cpu_time_) cpu_time_->poll(now);
  if (now >= next_affinity_check_ && threads_.may_move_out_of_sight()) follow_to_new_cpus(now);
  if (now >= next_cgroup_check_ && threads_.samples_cgroups()) {
    threads_.check_cgroups();
    next_cgroup_check_ = now + cgroup_check_interval;
  }
  return now;
}

void RingReader::follow_to_new_cpus(Timestamp now) {
  const Duration cpu_time_before = thread_cpu_time();
  const bool has_moved = threads_.follow_to_new_cpus();
  // Even an exec() may have gone unrecorded.
  if (has_moved) sorter_.add({.event = {.time = now, .what = RecordsLost{}}});
  // A target that has just moved may well move again.
  const Duration cost = has_moved ? Duration() : thread_cpu_time() - cpu_time_before;
  next_affinity_check_ =
      now + std::max(affinity_check_interval, interval_per_time_spent_on_affinity * cost);
}

WaitPolicy RingReader::prepare_to_wait() {
  // The rest of a deep stack must be read at once.
  const Duration longest_batch_time =
      deep_stacks_.is_busy()
          ? Duration()
          : stalls_.longest_batch_time(factory_.time_until_full(), drained_until_);
  WaitPolicy policy = backend_->wait_policy({interpreters_, drained_until_, longest_batch_time});
  planned_read_ = policy.next_read;
  // A sample may have come just before its signal was turned on, so look once more.
  if (signals_.request(policy.wants_each_sample)) policy.next_read = Timestamp();
  // Side samples need prompt reads with either back end.
  policy.heeds_rings = !policy.next_read || factory_.side_counters().count() > 0;
  // Where counters are not inherited, a new thread goes unsampled until we read of its start.
  if (factory_.has_thread_rings()) policy.calm_interval = {};
  if (setup_.infers_kernel_time()) {
    policy.calm_interval = std::min(policy.calm_interval, cpu_time_->longest_pause(drained_until_));
  }
  return policy;
}

// One pass over all rings.
void RingReader::drain() {
  start_timing_attached_threads();
  const Timestamp start = Clock::now();
  const bool had_room =
      threads_.drain_rings([this](Bytes bytes) { receive_from_perf_ring(bytes); });
  if (!had_room) backend_->on_full_perf_ring(start, *this);
  backend_->drain(*this);
  factory_.side_counters().drain(std::bind_front(&RingReader::receive_side_sample, this),
                                 stack_keeper_);
  if (cpu_time_) {
    for (Event& hit : cpu_time_->take_hits()) sorter_.add({.event = std::move(hit)});
  }
  for (Record& record : sorter_.end_round(start)) deliver(record);
  rescan_.rescan_pending();
  start_timing_attached_threads();
  if (sleeps_) sleeps_->advance_to(start);
  drained_until_ = start;
}

void RingReader::receive_from_perf_ring(Bytes bytes) {
  PerfRecord decoded = decode_perf_record(bytes, &stack_keeper_);
  if (auto* const record = std::get_if<Record>(&decoded)) receive(std::move(*record));
  if (const auto* const change = std::get_if<Switch>(&decoded)) receive(*change);
  if (std::holds_alternative<Throttled>(decoded)) ++throttles_;
}

// Sees each record as soon as it leaves its ring. Reads of the target that cannot wait go here.
void RingReader::receive(Record&& record) {
  backend_->add_interpreter_frames(record.event, interpreters_);
  deep_stacks_.add_rest(record.event);
  interpreters_.capture(record.event);
  if (record.is_sleep_stack) interpreters_.capture_sleep(record.event);
  sorter_.add(std::move(record));
}

void RingReader::receive(const Switch& change) {
  if (switches_) switches_->receive(change);
}

// See SideRing::Visitor.
bool RingReader::receive_side_sample(Record record, SideSample side) {
  const bool has_stack = SideSample::has_stack(side.kind);
  if (has_stack) add_reads(record.event);
  const bool can_wait =
      has_stack && !deep_stacks_.is_busy() && interpreters_.is_steady(record.event);
  if (cpu_time_ && has_stack && side.kind != SideSample::Kind::Event) {
    cpu_time_->note_own_fault(record.event, side.is_one_of_many_faults());
  }
  side.sample = std::get<Sample>(std::move(record.event.what));
  record.event.what = std::move(side);
  sorter_.add(std::move(record));
  return can_wait;
}

// Sees each record in time order.
void RingReader::deliver(Record& record) {
  Event& event = record.event;
  if (sleeps_) sleeps_->advance_to(event.time);
  if (record.is_sleep_stack) {
    if (sleeps_) sleeps_->set_stack(event.tid, event.time, std::get<Sample>(std::move(event.what)));
    return;
  }
  const bool begins_thread = std::holds_alternative<Executed>(event.what) ||
                             std::holds_alternative<ThreadStarted>(event.what);
  if (begins_thread) stack_keeper_.forget(event.tid);
  if (!threads_.accept(record) || (cpu_time_ && !cpu_time_->accept(event))) return;

  sleep_reader_.note(event);
  if (const auto* lost = std::get_if<RecordsLost>(&event.what)) {
    reported_lost_ += lost->count;
    if (switches_) switches_->resync_all();
  }
  if (begins_thread && sleeps_) sleeps_->add({event.pid, event.tid}, event.time);
  if (std::holds_alternative<ThreadExited>(event.what)) {
    if (sleeps_) sleeps_->end(event.tid, event.time);
    deep_stacks_.forget(event.tid);
    stack_keeper_.forget(event.tid);
  }
  queue_.push(std::move(event));
  for (const RecordGap& gap : threads_.take_gaps()) rescan_.note(gap);
  start_timing_attached_threads();
}

// A thread that got its counters after its start may be asleep already, and no record says so.
void RingReader::start_timing_attached_threads() {
  for (const ThreadId id : threads_.take_newly_attached()) {
    if (switches_) switches_->resync(id);
    if (cpu_time_) cpu_time_->attach(id);
  }
}

// Call it just after drain().
void RingReader::read_sleepers() {
  for (const ThreadId id : sleeps_->threads()) {
    if (!threads_.contains(id.tid)) switches_->forget(id.tid);
  }
  const auto complete = std::bind_front(&RingReader::add_stack_reads, this);
  switches_->poll();
  sleep_reader_.warm_up(complete);
  drain();
  for (const ThreadId id : sleeps_->threads_to_read(drained_until_)) {
    if (auto event = sleep_reader_.read(id, complete)) {
      interpreters_.capture(*event);
      interpreters_.capture_sleep(*event);
      sorter_.add({.event = std::move(*event), .is_sleep_stack = true});
    }
  }
}

void RingReader::add_stack_reads(Event& event) {
  interpreters_.add_frames(event);
  deep_stacks_.add_rest(event);
}

void RingReader::add_reads(Event& event) {
  add_stack_reads(event);
  interpreters_.capture(event);
}

}  // namespace hotline
