#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "recorder/loops/hot_loops.h"
#include "sampling/event.h"
#include "unwind/unwinder.h"

namespace hotline {

// Saves unwinding and naming the same stack again and again for a thread whose interpreter waits
// for a native call, or sleeps. A sample repeats an earlier one if it has the same interpreter
// frames, is at the same instructions within that call, and has not changed by a byte outside it.
class RepeatedSamples {
 public:
  struct Known {
    Stack stack;
    HotLoops::Places loops;
  };

  // Must see every sample. The part of its stack that is within the native call, if it may repeat
  // another.
  std::optional<Bytes> stack_within_call(const Event& event);
  // Null unless it does. `walk` is of that part.
  const Known* find(const Event& event, const NativeStack& walk) const {
    return known_.find(fingerprint_of(event, walk));
  }
  // `walk` is the whole one, and `suspended` is CallStack::suspended_from.
  void add(const Event& event, const NativeStack& walk, Address suspended, Known known);

  void forget_thread(pid_t tid) { threads_.erase(tid); }
  // For when the same code may get other names.
  void clear() { threads_.clear(); }

 private:
  struct Thread {
    std::vector<InterpreterFrame> read;
    AddressRange suspended;
    uint64_t serial = 0;
  };

  size_t fingerprint_of(const Event& event, const NativeStack& walk) const;

  HashMap<pid_t, Thread> threads_;
  uint64_t serials_ = 0;
  BoundedCache<size_t, Known> known_{size_t{1} << 13};
};

}  // namespace hotline
