#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "sampling/drain/repetition.h"
#include "sampling/event.h"

namespace hotline {

// Carries events from the drain thread to the recorder's thread, in bounded memory.
class EventQueue {
 public:
  explicit EventQueue(size_t capacity_bytes) : capacity_(capacity_bytes) {}

  // When the queue is full, samples are dropped. Later samples depend on the other events, so those
  // have extra room; if that fills too, a RecordsLost takes their place.
  void push(Event&& event);
  // Wakes take(), unless only a few samples are queued and its batch lasts beyond `time`. This is
  // separate from push(), so that one wake-up serves many events.
  void notify(Timestamp time);

  // For a change in the targets that no event shows.
  void note_change();
  void note_busy_cpus(const std::vector<int>& cpus);

  struct Batch {
    std::vector<Event> events;
    bool is_repetitive = false;  // Samples kept coming, and all repeated earlier ones.
    std::vector<int> busy_cpus;  // Where targets ran last, if they ran during the batch.
  };
  // Starts a batch. Waits at most `timeout` for notify(), and returns all that has been pushed.
  // With `ends_at_change`, the batch lasts only as long as it is repetitive.
  Batch take(Duration timeout, Duration batch_time, bool ends_at_change = false);
  // Whether take() would return an event that is no measurement, or a full batch.
  bool has_news() const;
  uint64_t dropped() const;

 private:
  bool is_repetitive_at(Timestamp time) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void drop(const Event& event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  std::condition_variable notification_;

  mutable Mutex mutex_;
  std::vector<Event> events_ ABSL_GUARDED_BY(mutex_);
  std::vector<int> busy_cpus_ ABSL_GUARDED_BY(mutex_);
  Timestamp newest_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  Timestamp batch_end_ ABSL_GUARDED_BY(mutex_);
  bool must_end_batch_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_notified_ ABSL_GUARDED_BY(mutex_) = false;

  Repetition repetition_ ABSL_GUARDED_BY(mutex_);
  Timestamp last_running_ ABSL_GUARDED_BY(mutex_);  // The latest sample of a thread on a CPU.
  bool has_change_ ABSL_GUARDED_BY(mutex_) = false;
  bool ends_at_change_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hotline
