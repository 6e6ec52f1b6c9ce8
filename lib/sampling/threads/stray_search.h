#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include "sampling/threads/followed_threads.h"

namespace hotline {

// A thread without counters starts threads and processes, and loads code, without a record. This
// finds those strays in /proc and has them followed.
class StraySearch {
 public:
  // `deliver` gets events in place of the records that were never written.
  StraySearch(FollowedThreads& threads, std::function<void(Event)> deliver)
      : threads_(threads), deliver_(std::move(deliver)) {}

  void note(const BlindSpot& spot);
  // Looks into the processes that note() has put off, if it is time. Call it after each drain.
  void look_into_suspects();
  void forget_descendants_of(pid_t root);

 private:
  void look_into(pid_t process, const Lineage& lineage);
  bool add_missing_threads(pid_t pid, const Lineage& lineage);

  FollowedThreads& threads_;
  const std::function<void(Event)> deliver_;
  std::map<pid_t, Lineage> suspects_;
  Timestamp next_look_;
};

}  // namespace hotline
