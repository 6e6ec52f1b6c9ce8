#include "sampling/drain/threaded_sampler.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace hotline {
namespace {

template <class Function>
std::thread start_thread_with_signals_blocked(Function function) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(std::move(function));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

ThreadedSampler::ThreadedSampler(Access& access, const Machine& machine,
                                 const SamplerOptions& options, SamplerSetup setup,
                                 std::unique_ptr<Backend> backend, RingPoller poller)
    : latency_(options.latency),
      is_news_urgent_(options.memory),
      poller_(std::move(poller)),
      queue_(options.queue_bytes),
      kernel_names_(backend->make_kernel_names(access)),
      snapshots_(access),
      reader_(access, machine, options, std::move(setup), std::move(backend), poller_, queue_),
      drain_thread_(start_thread_with_signals_blocked([this] { drain_until_stopped(); })) {}

ThreadedSampler::~ThreadedSampler() { stop_drain_thread(); }

Result<pid_t> ThreadedSampler::follow(pid_t pid, FollowFrom from) {
  const MutexLock lock(mutex_);
  poller_.interrupt();  // New rings can change how the drain thread must wait.
  return reader_.follow(pid, from);
}

void ThreadedSampler::unfollow(pid_t pid) {
  snapshots_.forget(pid);
  const MutexLock lock(mutex_);
  reader_.unfollow(pid);
}

void ThreadedSampler::watch_interpreter(pid_t pid, const InterpreterWatch& watch) {
  snapshots_.forget(pid);  // Its last one lacks the interpreter's frames.
  const MutexLock lock(mutex_);
  reader_.watch_interpreter(pid, watch);
  poller_.interrupt();  // An interpreter can change how the drain thread must wait.
}

void ThreadedSampler::forget_interpreter(pid_t pid) {
  const MutexLock lock(mutex_);
  reader_.forget_interpreter(pid);
}

void ThreadedSampler::watch_deep_stack(pid_t tid, const TargetMemory& memory, Address top) {
  const MutexLock lock(mutex_);
  reader_.watch_deep_stack(tid, memory, top);
  poller_.interrupt();  // Samples that have queued up may need that read.
}

void ThreadedSampler::set_stack_top(pid_t tid, Address top) {
  const MutexLock lock(mutex_);
  reader_.set_stack_top(tid, top);
}

// A thread that runs may start to wait at any moment, and no sample would show that.
void ThreadedSampler::request_snapshot(pid_t pid, pid_t tid) {
  if (!add_snapshot({pid, tid})) is_repetitive_ = false;
}

// Reading a thread can wait for another that holds the target's memory map and has no CPU. The
// rings would overflow if we held the lock meanwhile.
bool ThreadedSampler::add_snapshot(ThreadId id) {
  std::optional<Event> snapshot = snapshots_.read_or_repeat(id, [this](Event& event) {
    const MutexLock lock(mutex_);
    reader_.add_reads(event);
  });
  if (!snapshot) return false;
  if (is_repetitive_) sleepers_.push_back({*snapshot, snapshots_.times_run_until_read(id)});
  const MutexLock lock(mutex_);
  snapshot->time = Clock::now();  // Earlier records may have been handed on.
  if (!snapshots_.sleeps_on(id)) return false;
  reader_.add_snapshot(std::move(*snapshot));
  return true;
}

void ThreadedSampler::repeat_snapshots(std::vector<SnapshotRepeater::Sleeper> sleepers,
                                       Duration interval) {
  const MutexLock lock(mutex_);
  reader_.repeat_snapshots(std::move(sleepers), interval);
}

std::vector<Event> ThreadedSampler::take(Duration timeout, Duration batch_time) {
  batch_time_ = batch_time;
  return hand_over(queue_.take(timeout, batch_time));
}

std::vector<Event> ThreadedSampler::take_repetitions(Duration timeout, Duration batch_time) {
  batch_time_ = batch_time;
  repeat_snapshots(std::move(sleepers_), std::max(latency_, batch_time));
  EventQueue::Batch batch = queue_.take(timeout, timeout, /*ends_at_change=*/true);
  repeat_snapshots({}, {});
  return hand_over(std::move(batch));
}

std::vector<Event> ThreadedSampler::hand_over(EventQueue::Batch batch) {
  avoider_.avoid(batch.busy_cpus, Clock::now());
  sleepers_.clear();
  // With a long latency, all batches are long anyway.
  is_repetitive_ = batch.is_repetitive && latency_ < calm_latency;
  for (const Event& event : batch.events) snapshots_.note(event);
  return std::move(batch.events);
}

std::vector<Event> ThreadedSampler::finish() {
  stop_drain_thread();
  const MutexLock lock(mutex_);
  reader_.finish();
  return queue_.take({}, {}).events;
}

std::optional<std::string> ThreadedSampler::kernel_function_at(Address address) {
  return kernel_names_->name_at(address);
}

SamplerSetup ThreadedSampler::setup() const {
  const MutexLock lock(mutex_);
  return reader_.setup();
}

SamplerTotals ThreadedSampler::totals() const {
  const MutexLock lock(mutex_);
  return reader_.totals();
}

UnsampledWeights ThreadedSampler::take_unsampled() {
  const MutexLock lock(mutex_);
  return reader_.take_unsampled();
}

void ThreadedSampler::drain_until_stopped() {
  ::pthread_setname_np(::pthread_self(), "hotline-drain");
  {
    const MutexLock lock(mutex_);
    reader_.prepare_drain_thread();
  }
  CpuAvoider avoider;
  bool is_urgent = false;
  while (const std::optional<Wait> wait = drain_once(is_urgent)) {
    avoider.avoid(wait->busy_cpus, Clock::now());
    const bool was_signalled = wait->policy.heeds_rings ? poller_.wait_for_rings(wait->deadline)
                                                        : poller_.sleep(wait->deadline);
    is_urgent = was_signalled && wait->policy.signal_is_urgent;
  }
}

std::optional<ThreadedSampler::Wait> ThreadedSampler::drain_once(bool is_urgent) {
  const MutexLock lock(mutex_);
  if (stopping_) return std::nullopt;
  std::vector<int> busy_cpus = reader_.busy_cpus();
  const Timestamp now = reader_.drain_and_poll();
  const WaitPolicy policy = reader_.prepare_to_wait();
  queue_.note_busy_cpus(busy_cpus);
  is_urgent |= is_news_urgent_ && queue_.has_news();
  if (now >= next_notification_ || is_urgent) {
    // Whatever has just happened may well be followed by more.
    const bool is_calm = !is_urgent && !queue_.has_news();
    const Duration interval =
        is_calm ? std::max(latency_, std::min(batch_time_.load(), policy.calm_interval)) : latency_;
    // A batch ends at the notification that is nearest to its time.
    queue_.notify(is_urgent ? Timestamp::max() : now + interval / 2);
    next_notification_ = now + interval;
  }
  const Timestamp next_read = policy.next_read.value_or(Timestamp::max());
  return Wait{policy, std::min({next_notification_, reader_.next_poll(), next_read}),
              std::move(busy_cpus)};
}

void ThreadedSampler::stop_drain_thread() {
  if (!drain_thread_.joinable()) return;
  avoider_.release();
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  poller_.interrupt();
  drain_thread_.join();
}

}  // namespace hotline
