#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/address.h"
#include "base/clock.h"
#include "sampling/interpreter_layout.h"
#include "sampling/shared_array.h"

namespace hotline {

// Part of a thread's stack, copied from outside.
struct StackBytes {
  Address start;
  std::vector<std::byte> bytes;

  AddressRange range() const { return {start, start + bytes.size()}; }
};

// The interpreter's frames of a sampled thread.
struct InterpreterStack {
  SharedArray<InterpreterFrame> frames;  // Innermost first. Empty if none could be read.
  bool cut = false;                      // The outer ones are missing.
  bool was_changing = false;  // There are no frames, as they changed during each attempt to read.
  // The memory of code objects that no earlier sample showed, copied at the sample.
  std::vector<CopiedBlock> copies;

  // How long after the sample they were read. Zero if the thread cannot have moved in between.
  // Otherwise the rest of the fields help to check the frames against the sample.
  Duration delay{};
  SharedArray<Address> addresses;  // Where each frame lies in the target's memory.
  // The native stack just after the frames were read, from the stack pointer of their first sample
  // up.
  std::shared_ptr<const StackBytes> later_stack;
  // The frames are then read once more, which shows whether and how fast they change.
  Duration until_second_read{};
  size_t unchanged_frames = 0;     // How many outer frames are the same in both reads.
  size_t coherent_frames = 0;      // How many outer frames certainly existed at the same moment.
  bool has_only_moved_on = false;  // The first changed frame is the same call, a little further on.
  bool is_shared = false;          // The read was made for an earlier sample.
  bool stood_still = false;        // The two reads are equal.

  // If the thread sleeps in an event loop: the frames of each suspended task, outermost first.
  std::vector<std::vector<InterpreterFrame>> tasks;
  Timestamp tasks_read_at;  // They are of this sleep only if it lasted until then.

  // It is shared, or had no second read. Either way it is no further evidence.
  bool is_repeated() const { return delay != Duration() && until_second_read == Duration(); }
};

}  // namespace hotline
