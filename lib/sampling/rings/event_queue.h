#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "sampling/event.h"

namespace hotline {

// Carries events from the drain thread to the one that takes them, in bounded memory.
class EventQueue {
 public:
  explicit EventQueue(size_t capacity_bytes) : capacity_(capacity_bytes) {}

  // When the queue is full, samples are dropped. Other events, which later samples depend on, have
  // a reserve; if that fills too, a RecordsLost stands for them.
  void push(Event event);
  // Lets take() return. Apart from push(), so that one wake-up serves many events.
  void announce(bool is_urgent);

  // All that has been pushed, after waiting at most `timeout` for an announcement. For
  // `patience`, one of a few samples and nothing else counts only if it is urgent.
  std::vector<Event> take(Duration timeout, Duration patience);
  uint64_t dropped() const;

 private:
  void drop(const Event& event);

  const size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable announcement_;
  std::vector<Event> events_;
  Timestamp newest_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
  Timestamp patient_until_;
  bool is_pressing_ = false;
  bool announced_ = false;
};

}  // namespace hotline
