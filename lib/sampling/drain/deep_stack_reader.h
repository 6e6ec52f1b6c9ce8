#pragma once

#include <sys/types.h>

#include "access/target_memory.h"
#include "base/hash_map.h"
#include "sampling/event.h"

namespace hotline {

// Reads the part of a thread's stack that lies beyond the kernel's copy, as soon after each sample
// as it can. The thread runs on meanwhile, so the recorder checks what was read before it uses it.
class DeepStackReader {
 public:
  // See Sampler::watch_deep_stack().
  void watch(pid_t tid, const TargetMemory& memory, Address top);
  void forget(pid_t tid);
  // Drops the watches that have not been renewed.
  void expire(Timestamp now);
  // Whether some stack has been deep lately, so that samples must be read at once.
  bool is_busy() const { return is_busy_; }

  // If `event` is a sample of a watched thread and its copy stops short, sets
  // Sample::rest_of_stack.
  void add_rest(Event& event);

 private:
  struct Watch {
    TargetMemory memory;
    Address top;
    Timestamp renewed;
    Timestamp last_deep;
  };

  HashMap<pid_t, Watch> threads_;
  Timestamp next_expiry_;
  bool is_busy_ = false;
};

}  // namespace hotline
