#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "runtimes/call.h"

namespace hotline {

// Where the interpreter is in a sample's native frames. Frames are counted from the outermost.
// What is not the interpreter's own code is called foreign.
class NativeOutline {
 public:
  // One call of the evaluation loop.
  struct Loop {
    size_t frame = 0;
    AddressRange stack;
  };

  NativeOutline(std::span<const StackFrame> frames, AddressRange interpreter_code);

  size_t size() const { return frames_.size(); }
  // Without one in which the walk broke off, as its extent is unknown.
  const std::vector<Loop>& loops() const { return loops_; }

  // The frames that only lead from a thread's start into the interpreter, if it has none else.
  size_t startup_frames() const;

  // How many frames lie outside a stack address, the one that holds it included. Zero if the walk
  // did not get that far; nothing if the address is not in use as stack.
  std::optional<size_t> depth_of(Address address) const;

  bool has_foreign(size_t from, size_t to) const;
  // Whether frames from `from` on are the interpreter at its own work, which includes the C
  // library's allocating and copying for it.
  bool is_interpreting(size_t from) const;

  // The stack that cannot change while a loop waits for a call: its own, and if the call is to
  // foreign code, that of the interpreter's frames in between.
  AddressRange suspended_stack(size_t loop) const;

 private:
  bool is_foreign(size_t frame) const;

  std::span<const StackFrame> frames_;
  AddressRange interpreter_code_;
  std::vector<Loop> loops_;
};

}  // namespace hotline
