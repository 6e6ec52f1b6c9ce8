#include "sampling/ring_sampler.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "sampling/bpf/bpf_switch_watch.h"
#include "sampling/perf/perf_switch_watch.h"
#include "sampling/rings/perf_records.h"
#include "sampling/rings/time_slice.h"

namespace hotline {
namespace {

// A process that leaves a sampled cgroup goes unsampled for at most this long.
constexpr Duration cgroup_check_interval = std::chrono::milliseconds(100);

// Starts a thread that no signal is delivered to.
template <class Function>
std::thread start_quiet_thread(Function function) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(std::move(function));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

RingSampler::RingSampler(Access& access, const Machine& machine, const SamplerOptions& options,
                         SamplerSetup setup, std::optional<BpfChannel> bpf, Doorbell doorbell)
    : latency_(options.latency),
      setup_(std::move(setup)),
      doorbell_(std::move(doorbell)),
      queue_(options.queue_bytes),
      bpf_(std::move(bpf)),
      factory_(access, machine, options, setup_, bpf_ ? &*bpf_ : nullptr, doorbell_),
      threads_(factory_),
      sleep_reader_(access),
      kernel_names_(access, bpf_ ? &*bpf_ : nullptr) {
  if (bpf_) doorbell_.watch(bpf_->fd(BpfFiles::ring));
  if (options.wall) start_watching_sleep(machine.cpus.size());
  drain_thread_ = start_quiet_thread([this] { drain_until_stopped(); });
}

RingSampler::~RingSampler() { stop_drain_thread(); }

void RingSampler::start_watching_sleep(size_t cpu_count) {
  using enum SleepTracker::Stacks;
  SleepTracker& tracker = sleeps_.emplace(setup_.period(), bpf_ ? AlsoFromBpf : FromReader,
                                          std::bind_front(&EventQueue::push, &queue_));
  if (bpf_) {
    switches_ = std::make_unique<BpfSwitchWatch>(tracker, *bpf_);
  } else {
    switches_ = std::make_unique<PerfSwitchWatch>(
        tracker, cpu_count, std::bind_front(&FollowedThreads::record_switches, &threads_));
  }
}

Result<pid_t> RingSampler::follow(pid_t pid, FollowFrom from) {
  const std::scoped_lock lock(mutex_);
  doorbell_.press();  // The new rings may need another way of waiting.
  auto root = threads_.follow(pid, from, [this] { drain(); });
  if (!root) strays_.forget_descendants_of(pid);
  return root;
}

void RingSampler::unfollow(pid_t pid) {
  const std::scoped_lock lock(mutex_);
  drain();
  strays_.forget_descendants_of(pid);
  threads_.unfollow(pid);
  sleep_reader_.forget(pid);
}

void RingSampler::watch_interpreter(pid_t pid, const InterpreterWatch& watch) {
  const std::scoped_lock lock(mutex_);
  if (bpf_) bpf_->set_interpreter(pid, &watch.layout);
  interpreters_.watch(pid, watch);
  if (sleeps_) {
    // A thread that slept before the attach may have been read already, without Python's frames.
    drain();
    sleeps_->forget_stacks_of(pid);
  }
  doorbell_.press();
}

void RingSampler::forget_interpreter(pid_t pid) {
  const std::scoped_lock lock(mutex_);
  if (bpf_) bpf_->set_interpreter(pid, nullptr);
  interpreters_.forget(pid);
}

void RingSampler::request_snapshot(pid_t pid, pid_t tid) {
  const std::scoped_lock lock(mutex_);
  if (auto event = read_sleeper({pid, tid})) order_.add({.event = std::move(*event)});
}

std::vector<Event> RingSampler::take(Duration timeout, Pace pace) {
  pace_ = pace;
  return queue_.take(timeout, pace == Pace::Calm ? calm_latency : Duration());
}

std::vector<Event> RingSampler::finish() {
  stop_drain_thread();
  const Timestamp end = Clock::now();
  threads_.stop();
  drain();
  if (sleeps_) read_sleepers();
  drain();  // For those stacks, and for what the first round held back.
  if (sleeps_) sleeps_->flush(end);
  return queue_.take({}, {});
}

std::optional<std::string> RingSampler::kernel_function_at(Address address) {
  return kernel_names_.name_at(address);
}

SamplerSetup RingSampler::setup() const {
  const std::scoped_lock lock(mutex_);
  SamplerSetup setup = setup_;
  setup.samples_cgroup = threads_.samples_cgroups();
  std::ranges::copy(factory_.advice(), std::back_inserter(setup.advice));
  if (const auto& error = threads_.last_failure()) {
    setup.advice.push_back({"some new threads were not sampled: " + error->cause, error->fix});
  }
  if (const auto& error = sleep_reader_.refusal(); error && sleeps_) {
    setup.advice.push_back({"sleep is shown without its stack: " + error->cause, error->fix});
  }
  return setup;
}

SamplerTotals RingSampler::totals() const {
  const std::scoped_lock lock(mutex_);
  const CounterReading counted = threads_.read_counters();
  // A ring reports a loss only with its next record; old kernels' counters never do.
  const uint64_t lost_by_perf = std::max(counted.lost_records, reported_lost_);
  return {.counted_weight = counted.count + (sleeps_ ? sleeps_->total().count() : 0),
          .lost_records = lost_by_perf + (bpf_ ? bpf_->dropped() : 0) + queue_.dropped(),
          .throttles = throttles_};
}

void RingSampler::drain_until_stopped() {
  ::pthread_setname_np(::pthread_self(), "hotline-drain");
  if (!bpf_) ask_for_short_time_slices();  // The sooner an interpreter is read, the better.
  Timestamp next_announcement;
  Timestamp next_cgroup_check;
  Timestamp next_sleep_read = sleeps_ ? Timestamp() : Timestamp::max();
  bool has_news = false;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    drain();
    const Timestamp now = drained_until_;
    if (now >= next_sleep_read) {
      read_sleepers();
      next_sleep_read = now + sleeps_->read_interval();
    }
    if (now >= next_cgroup_check && threads_.samples_cgroups()) {
      threads_.check_cgroups();
      next_cgroup_check = now + cgroup_check_interval;
    }
    if (now >= next_announcement || has_news) {
      queue_.announce(has_news);
      next_announcement = now + time_between_drains(has_news);
    }
    const Duration timeout = std::min(next_announcement, next_sleep_read) - now;
    const bool heeds_rings = must_heed_rings();
    lock.unlock();
    const bool has_rung = heeds_rings ? doorbell_.wait_for_rings(timeout) : doorbell_.wait(timeout);
    lock.lock();
    has_news = has_rung && bpf_;
  }
}

// A perf ring signals each sample, so heeding it costs a wake-up for each. With BPF, rings signal
// only when they fill, or for new code.
bool RingSampler::must_heed_rings() const {
  return bpf_ || factory_.has_tight_rings() || !interpreters_.empty();
}

// Only BPF would wake us for what cannot wait, and only inherited counters see new threads unasked.
Duration RingSampler::time_between_drains(bool has_news) const {
  const bool may_doze = bpf_ && !has_news && pace_ == Pace::Calm && !factory_.has_thread_rings();
  return may_doze ? std::max(latency_, calm_latency) : latency_;
}

void RingSampler::stop_drain_thread() {
  if (!drain_thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  doorbell_.press();
  drain_thread_.join();
}

// One round over all rings.
void RingSampler::drain() {
  greet_adopted_threads();
  const Timestamp start = Clock::now();
  const bool had_room = threads_.drain_rings([this](Bytes bytes) { receive_from_perf(bytes); });
  // A ring tells of a loss with its next record, and without samples that may never come.
  if (!had_room && bpf_) order_.add({.event = {.time = start, .what = RecordsLost{}}});
  if (bpf_) bpf_->drain([this](Bytes bytes) { receive_from_bpf(bytes); });
  for (Record& record : order_.end_round(start)) pass_on(record);
  strays_.look_into_suspects();
  greet_adopted_threads();
  if (sleeps_) sleeps_->advance_to(start);
  drained_until_ = start;
}

void RingSampler::receive_from_perf(Bytes bytes) {
  PerfRecord decoded = decode_perf_record(bytes);
  if (auto* const record = std::get_if<Record>(&decoded)) receive(std::move(*record));
  if (const auto* change = std::get_if<Switch>(&decoded); change && switches_) {
    switches_->receive(*change);
  }
  if (std::holds_alternative<Throttled>(decoded)) ++throttles_;
}

void RingSampler::receive_from_bpf(Bytes bytes) {
  if (auto record = decode_bpf_sample(bytes)) receive(std::move(*record));
  if (!switches_) return;
  for (const Switch& change : decode_bpf_wake_up(bytes)) switches_->receive(change);
}

// Sees each record as soon as it is read: the place for reads of the target that cannot wait.
void RingSampler::receive(Record record) {
  if (!bpf_) interpreters_.complete(record.event);
  interpreters_.capture(record.event);
  order_.add(std::move(record));
}

// Sees each record in time order.
void RingSampler::pass_on(Record& record) {
  Event& event = record.event;
  if (sleeps_) sleeps_->advance_to(event.time);
  if (record.only_locates_sleep) {
    if (sleeps_) sleeps_->set_stack(event.tid, event.time, std::get<Sample>(std::move(event.what)));
    return;
  }
  if (!threads_.admit(record)) return;

  if (const auto* lost = std::get_if<RecordsLost>(&event.what)) {
    reported_lost_ += lost->count;
    if (switches_) switches_->adopt_all_anew();
    sleep_reader_.forget_all();  // An exec() may be among the lost.
  }
  if (std::holds_alternative<Executed>(event.what) ||
      std::holds_alternative<ThreadStarted>(event.what)) {
    if (sleeps_) sleeps_->add({event.pid, event.tid}, event.time);
    // Either may give the process's id another address space.
    if (event.tid == event.pid) sleep_reader_.forget(event.pid);
  }
  queue_.push(std::move(event));
  for (const BlindSpot& spot : threads_.take_blind_spots()) strays_.note(spot);
  greet_adopted_threads();
}

void RingSampler::greet_adopted_threads() {
  for (const ThreadId id : threads_.take_adopted()) {
    if (switches_) switches_->adopt(id);
  }
}

// Call it just after a drain.
void RingSampler::read_sleepers() {
  for (const ThreadId id : sleeps_->threads()) {
    if (!threads_.contains(id.tid)) switches_->forget(id.tid);
  }
  switches_->poll();
  drain();
  for (const ThreadId id : sleeps_->threads_to_read(drained_until_)) {
    if (auto event = read_sleeper(id)) {
      order_.add({.event = std::move(*event), .only_locates_sleep = true});
    }
  }
}

std::optional<Event> RingSampler::read_sleeper(ThreadId id) {
  return sleep_reader_.read(id, [this](Event& event) {
    interpreters_.complete(event);
    interpreters_.capture(event);
  });
}

}  // namespace hotline
