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
  void forget(pid_t tid) { threads_.erase(tid); }
  // Drops the threads whose stacks have not been deep for a while.
  void expire(Timestamp now);
  bool empty() const { return threads_.empty(); }

  // If `event` is a sample of a watched thread and its copy stops short, sets
  // Sample::rest_of_stack.
  void add_rest(Event& event) const;

 private:
  struct Watch {
    TargetMemory memory;
    Address top;
    Timestamp renewed;
  };

  HashMap<pid_t, Watch> threads_;
};

}  // namespace hotline
