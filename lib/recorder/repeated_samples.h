#pragma once

#include <sys/types.h>

#include <absl/functional/function_ref.h>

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

  using Walker =
      absl::FunctionRef<const NativeStack&(const Registers&, Bytes stack, Unwinder::Rules)>;

  // Must see every sample. Null unless it repeats another. `walk` gets only the part of the stack
  // that is within the native call, and its results hold until `code_version` changes.
  const Known* find(const Event& event, uint64_t code_version, Walker walk);
  // `walk` is the whole one, and `suspended` is CallStack::suspended_from.
  void add(const Event& event, const NativeStack& walk, Address suspended, Known known);

  void forget_thread(pid_t tid) { threads_.erase(tid); }
  // For when the same code may get other names.
  void clear() { threads_.clear(); }

 private:
  struct Thread {
    SharedArray<InterpreterFrame> read;
    AddressRange suspended;
    uint64_t serial = 0;
  };

  const Thread* thread_that_may_repeat(const Event& event);

  HashMap<pid_t, Thread> threads_;
  uint64_t serials_ = 0;
  BoundedCache<size_t, Known> known_{size_t{1} << 13};  // By fingerprint.
  // By a hash of a sample's place and whole stack, which stay the same during a long loop.
  BoundedCache<size_t, size_t> fingerprints_{size_t{1} << 10};
};

}  // namespace hotline
