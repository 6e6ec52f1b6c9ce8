#include "sampling/sampler.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <thread>

#include "sampling/counter_factory.h"
#include "sampling/doorbell.h"
#include "sampling/event_choice.h"
#include "sampling/event_queue.h"
#include "sampling/followed_threads.h"
#include "sampling/interpreter_reader.h"
#include "sampling/perf_records.h"
#include "sampling/time_order.h"

namespace hotline {
namespace {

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

class RingSampler : public Sampler {
 public:
  RingSampler(Access& access, Machine machine, const SamplerOptions& options, SamplerSetup setup,
              Doorbell doorbell)
      : latency_(options.latency),
        setup_(std::move(setup)),
        doorbell_(std::move(doorbell)),
        queue_(options.queue_bytes),
        factory_(access, std::move(machine), setup_, latency_, doorbell_),
        threads_(factory_),
        drain_thread_(start_quiet_thread([this] { drain_until_stopped(); })) {}

  ~RingSampler() override { stop_drain_thread(); }

  Result<void> follow(pid_t pid, FollowFrom from) override {
    const std::scoped_lock lock(mutex_);
    doorbell_.press();  // The new rings may need another way of waiting.
    return threads_.follow(pid, from, [this] { drain(); });
  }

  void unfollow(pid_t pid) override {
    const std::scoped_lock lock(mutex_);
    drain();
    threads_.unfollow(pid);
  }

  void watch_interpreter(pid_t pid, const InterpreterLayout& layout, TargetMemory memory) override {
    const std::scoped_lock lock(mutex_);
    interpreters_.watch(pid, layout, std::move(memory));
    doorbell_.press();
  }

  void forget_interpreter(pid_t pid) override {
    const std::scoped_lock lock(mutex_);
    interpreters_.forget(pid);
  }

  std::vector<Event> take(Duration timeout) override { return queue_.take(timeout); }

  std::vector<Event> finish() override {
    stop_drain_thread();
    threads_.stop();
    drain();
    drain();  // For what the first round held back.
    return queue_.take({});
  }

  SamplerSetup setup() const override {
    const std::scoped_lock lock(mutex_);
    SamplerSetup setup = setup_;
    std::ranges::copy(factory_.advice(), std::back_inserter(setup.advice));
    if (const auto& error = threads_.last_failure()) {
      setup.advice.push_back({"some new threads were not sampled: " + error->cause, error->fix});
    }
    return setup;
  }

  SamplerTotals totals() const override {
    const std::scoped_lock lock(mutex_);
    const Counter::Reading counted = threads_.read_counters();
    // A ring reports a loss only with its next record; old kernels' counters never do.
    return {.counted_weight = counted.count,
            .lost_records = std::max(counted.lost_records, reported_lost_) + queue_.dropped(),
            .throttles = throttles_};
  }

 private:
  void drain_until_stopped() {
    ::pthread_setname_np(::pthread_self(), "hotline-drain");
    Timestamp next_announcement;
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      drain();
      const Timestamp now = Clock::now();
      if (now >= next_announcement) {
        queue_.announce();
        next_announcement = now + latency_;
      }
      const bool at_each_sample = must_wake_for_each_sample();
      lock.unlock();
      if (at_each_sample) {
        doorbell_.wait_for_rings(next_announcement - now);
      } else {
        doorbell_.wait(next_announcement - now);
      }
      lock.lock();
    }
  }

  bool must_wake_for_each_sample() const {
    return factory_.has_tight_rings() || !interpreters_.empty();
  }

  void stop_drain_thread() {
    if (!drain_thread_.joinable()) return;
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    doorbell_.press();
    drain_thread_.join();
  }

  // One round over all rings.
  void drain() {
    const Timestamp start = Clock::now();
    threads_.drain_rings([this](Bytes bytes) { receive(decode_perf_record(bytes)); });
    for (Record& record : order_.end_round(start)) {
      if (!threads_.admit(record)) continue;
      const Timestamp time = record.event.time;
      queue_.push(std::move(record.event));
      for (const pid_t pid : threads_.take_late_processes()) {
        queue_.push({time, pid, pid, RecordsLost{}});
      }
    }
  }

  // Sees each record as soon as it is read: the place for reads of the target that cannot wait.
  void receive(PerfRecord decoded) {
    if (std::holds_alternative<Throttled>(decoded)) ++throttles_;
    auto* const record = std::get_if<Record>(&decoded);
    if (record == nullptr) return;
    if (const auto* lost = std::get_if<RecordsLost>(&record->event.what)) {
      reported_lost_ += lost->count;
    }
    interpreters_.complete(record->event);
    order_.add(std::move(*record));
  }

  const Duration latency_;
  const SamplerSetup setup_;
  const Doorbell doorbell_;
  EventQueue queue_;

  mutable std::mutex mutex_;  // Guards all below. The drain thread holds it unless it sleeps.
  CounterFactory factory_;
  FollowedThreads threads_;
  InterpreterReaders interpreters_;
  TimeOrder order_;
  uint64_t reported_lost_ = 0;
  uint64_t throttles_ = 0;
  bool stopping_ = false;

  std::thread drain_thread_;
};

}  // namespace

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options) {
  return start_sampler(access, options, Machine::read());
}

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options,
                                               const Machine& machine) {
  auto setup = choose_event(access, machine, options);
  if (!setup) return setup.error();
  auto doorbell = Doorbell::create();
  if (!doorbell) return doorbell.error();
  return std::make_unique<RingSampler>(access, machine, options, std::move(*setup),
                                       std::move(*doorbell));
}

}  // namespace hotline
