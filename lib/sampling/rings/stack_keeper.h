#pragma once

#include <sys/types.h>

#include <array>

#include "base/address.h"
#include "base/bounded_cache.h"
#include "base/byte_reader.h"
#include "sampling/shared_array.h"

namespace hotline {

// The C library puts a thread's descriptor just above its stack, and a main thread's somewhere
// else. Either way no frame lies across it. Null if it is not known.
Address address_in_descriptor_of(pid_t tid);

// Takes stacks out of a ring, and copies no more than it must. The kernel's copy runs on into
// whatever is mapped above the stack, which can be ten times as much as the frames.
class StackKeeper {
 public:
  // The part of a copy from `sp` up that can hold frames of the thread.
  Bytes cut(pid_t tid, Address sp, Bytes copy);
  // Copies such a part, unless a recent sample has the same bytes, as in a long loop.
  SharedArray<std::byte> keep(Bytes stack);
  // Thread-local variables lie between the frames and the descriptor. OpenBLAS has 60 KB of them.
  void lower(pid_t tid, Address top);
  // For when the id may have passed to another thread or program.
  void forget(pid_t tid) { bounds_.erase(tid); }

 private:
  Address& bound_of(pid_t tid);

  BoundedCache<pid_t, Address> bounds_{size_t{1} << 12};
  std::array<SharedArray<std::byte>, 4> recent_;  // The latest first.
};

}  // namespace hotline
