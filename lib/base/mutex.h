#pragma once

#include <condition_variable>
#include <mutex>

#include <absl/base/thread_annotations.h>

namespace hotline {

// A std::mutex that clang's thread safety analysis understands. Mark what it protects with
// ABSL_GUARDED_BY, and `tools/dev lint` rejects any use without the lock. absl::Mutex would do the
// same, but ThreadSanitizer cannot see into the distribution's build of it.
class ABSL_LOCKABLE Mutex {
 private:
  friend class MutexLock;

  std::mutex mutex_;
};

// Holds a Mutex for its own lifetime.
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  // Releases the mutex while it waits for `condition`. It may return early for no reason, so call
  // it in a loop. Returns false once the deadline has passed.
  template <class TimePoint>
  bool wait_until(std::condition_variable& condition, TimePoint deadline) {
    return condition.wait_until(lock_, deadline) == std::cv_status::no_timeout;
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace hotline
