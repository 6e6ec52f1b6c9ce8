#include "sampling/rings/event_queue.h"

#include <algorithm>
#include <span>

namespace hotline {
namespace {

// A larger batch would no longer be in the cache when its turn comes.
constexpr size_t full_batch_bytes = size_t{1} << 20;

size_t memory_of(const Event& event) {
  if (const auto* sample = std::get_if<Sample>(&event.what)) {
    return sizeof event + sample->stack.size() + std::span(sample->kernel_frames).size_bytes() +
           std::span(sample->interpreter.frames).size_bytes() +
           std::span(sample->interpreter.addresses).size_bytes() +
           std::span(sample->interpreter.copies).size_bytes() +
           sample->interpreter.later_stack.size();
  }
  const auto* mapping = std::get_if<CodeMapped>(&event.what);
  return sizeof event + (mapping != nullptr ? mapping->path.size() : 0);
}

}  // namespace

void EventQueue::push(Event event) {
  const bool is_sample = std::holds_alternative<Sample>(event.what);
  const size_t reserve = is_sample ? 0 : capacity_ / 4;
  const size_t bytes = memory_of(event);
  const std::scoped_lock lock(mutex_);
  // A CPU can stall between reading the clock and writing its record.
  newest_ = event.time = std::max(event.time, newest_);
  is_pressing_ |= !is_sample || bytes_ + bytes > full_batch_bytes;
  if (bytes_ + bytes > capacity_ + reserve) {
    drop(event);
    return;
  }
  bytes_ += bytes;
  events_.push_back(std::move(event));
}

void EventQueue::drop(const Event& event) {
  ++dropped_;
  if (std::holds_alternative<Sample>(event.what)) return;
  if (events_.empty() || !std::holds_alternative<RecordsLost>(events_.back().what)) {
    events_.push_back({.time = event.time, .what = RecordsLost{}});
  }
  ++std::get<RecordsLost>(events_.back().what).count;
}

void EventQueue::announce(bool is_urgent) {
  {
    const std::scoped_lock lock(mutex_);
    const bool can_wait = !is_urgent && !is_pressing_ && Clock::now() < patient_until_;
    if (events_.empty() || can_wait) return;
    announced_ = true;
  }
  announcement_.notify_one();
}

std::vector<Event> EventQueue::take(Duration timeout, Duration patience) {
  std::unique_lock lock(mutex_);
  patient_until_ = Clock::now() + patience;
  if (timeout > Duration::zero()) announcement_.wait_for(lock, timeout, [&] { return announced_; });
  announced_ = is_pressing_ = false;
  bytes_ = 0;
  return std::exchange(events_, {});
}

uint64_t EventQueue::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

}  // namespace hotline
