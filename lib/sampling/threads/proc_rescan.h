#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include "sampling/threads/followed_threads.h"

namespace hotline {

// Finds in /proc the threads and processes that no record has reported, and follows them. Records
// go missing when a ring is full, and while a thread runs without counters.
class ProcRescan {
 public:
  // `deliver` gets events in place of the records that were never written.
  ProcRescan(FollowedThreads& threads, std::function<void(Event)> deliver)
      : threads_(threads), deliver_(std::move(deliver)) {}

  void note(const RecordGap& gap);
  // Rescans the processes that note() has queued, if enough time has passed. Call it after each
  // drain.
  void rescan_pending();
  void forget_descendants_of(pid_t root);

 private:
  void rescan(pid_t process, const Attachment& attachment);
  bool add_missing_threads(pid_t pid, const Attachment& attachment);

  FollowedThreads& threads_;
  const std::function<void(Event)> deliver_;
  std::map<pid_t, Attachment> pending_;
  Timestamp next_scan_;
};

}  // namespace hotline
