#include "sampling/drain/event_queue.h"

#include <algorithm>
#include <span>

namespace hotline {
namespace {

// A larger batch would have left the CPU's cache before the recorder gets to it.
constexpr size_t full_batch_bytes = size_t{2} << 20;
// Targets that give no sample for this long have stopped doing what they did.
constexpr Duration longest_gap_in_a_repetition = std::chrono::milliseconds(100);

size_t memory_of(const InterpreterStack& stack) {
  const bool owns_later_stack = stack.later_stack && !stack.is_repeated();
  return std::span(stack.frames).size_bytes() + std::span(stack.addresses).size_bytes() +
         std::span(stack.copies).size_bytes() +
         (owns_later_stack ? stack.later_stack->bytes.size() : 0);
}

size_t memory_of(const Sample& sample) {
  return sample.stack.size() + std::span(sample.kernel_frames).size_bytes() +
         memory_of(sample.interpreter) + sample.rest_of_stack.bytes.size();
}

size_t memory_of(const Event& event) {
  const auto* kernel = std::get_if<KernelTime>(&event.what);
  if (kernel != nullptr && kernel->evidence) {
    const auto& [interpreter, fault, stack, earlier, interval] = *kernel->evidence;
    return sizeof event + sizeof(KernelEvidence) + memory_of(interpreter) +
           (fault ? memory_of(*fault) : 0) + stack.bytes.size() +
           (earlier ? memory_of(*earlier) : 0);
  }
  const auto* side = std::get_if<SideSample>(&event.what);
  if (const auto* sample = side != nullptr ? &side->sample : std::get_if<Sample>(&event.what)) {
    return sizeof event + memory_of(*sample);
  }
  const auto* mapping = std::get_if<CodeMapped>(&event.what);
  return sizeof event + (mapping != nullptr ? mapping->path.size() : 0);
}

}  // namespace

void EventQueue::push(Event&& event) {
  const bool is_sample = event.is_measurement();
  const size_t reserve = is_sample ? 0 : capacity_ / 4;
  const size_t bytes = memory_of(event);
  const MutexLock lock(mutex_);
  // Keep the times in order even if a CPU stalled between reading the clock and writing its record.
  newest_ = event.time = std::max(event.time, newest_);
  must_end_batch_ |= !is_sample || bytes_ + bytes > full_batch_bytes;
  has_change_ |= !repetition_.repeats(event);
  const auto* const sample = std::get_if<Sample>(&event.what);
  if (sample != nullptr && !sample->off_cpu) last_running_ = event.time;
  if (bytes_ + bytes > capacity_ + reserve) {
    drop(event);
    return;
  }
  bytes_ += bytes;
  events_.push_back(std::move(event));
}

void EventQueue::drop(const Event& event) {
  ++dropped_;
  if (event.is_measurement()) return;
  if (events_.empty() || !std::holds_alternative<RecordsLost>(events_.back().what)) {
    events_.push_back({.time = event.time, .what = RecordsLost{}});
  }
  ++std::get<RecordsLost>(events_.back().what).count;
}

void EventQueue::notify(Timestamp time) {
  {
    const MutexLock lock(mutex_);
    const bool can_wait = !must_end_batch_ && time < batch_end_;
    const bool has_changed = ends_at_change_ && !is_repetitive_at(time);
    if (!has_changed && (events_.empty() || can_wait)) return;
    is_notified_ = true;
  }
  notification_.notify_one();
}

void EventQueue::note_change() {
  const MutexLock lock(mutex_);
  has_change_ = true;
}

void EventQueue::note_busy_cpus(const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  const MutexLock lock(mutex_);
  busy_cpus_ = cpus;
}

bool EventQueue::is_repetitive_at(Timestamp time) const {
  return !has_change_ && time - last_running_ < longest_gap_in_a_repetition;
}

EventQueue::Batch EventQueue::take(Duration timeout, Duration batch_time, bool ends_at_change) {
  MutexLock lock(mutex_);
  const Timestamp now = Clock::now();
  batch_end_ = now + batch_time;
  ends_at_change_ = ends_at_change;
  bool has_time = timeout > Duration::zero();
  while (has_time && !is_notified_) has_time = lock.wait_until(notification_, now + timeout);
  Batch batch{std::exchange(events_, {}), is_repetitive_at(Clock::now()),
              std::exchange(busy_cpus_, {})};
  is_notified_ = must_end_batch_ = has_change_ = ends_at_change_ = false;
  bytes_ = 0;
  events_.reserve(batch.events.size());  // Events are large, so growing by steps would be slow.
  return batch;
}

bool EventQueue::has_news() const {
  const MutexLock lock(mutex_);
  return must_end_batch_;
}

uint64_t EventQueue::dropped() const {
  const MutexLock lock(mutex_);
  return dropped_;
}

}  // namespace hotline
