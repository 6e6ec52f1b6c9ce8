#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/runtime.h"

namespace hotline {

// Where the interpreter is in a sample's native frames. Frames are counted from the outermost.
// What is not the interpreter's own code is called foreign.
class NativeOutline {
 public:
  // One call of the evaluation loop, as the sample shows it.
  struct Loop {
    size_t frame = 0;
    AddressRange stack;
    Bytes slots;                           // What that part of the stack held.
    const NativeFrame* machine = nullptr;  // The frame whose machine code runs the bytecode.
    bool is_calling = false;
    bool is_compiled = false;                                // That code was made by CPython's JIT.
    std::array<uint64_t, arch::register_count> registers{};  // Of that frame; zero if unknown.

    bool holds_in_register(Address value) const;
    // In a register or a slot. What a loop needs again it must hold, but slots can be stale.
    bool holds(Address value) const;
    std::vector<Address> words() const;
  };

  // Both must outlive it, and `stack` must keep its length.
  NativeOutline(const UnwoundSample& sample, const CallStack& stack, AddressRange interpreter_code);

  size_t size() const { return frames_.size(); }
  bool is_truncated() const { return is_truncated_; }
  // Without one in which the walk broke off, as its extent is unknown.
  const std::vector<Loop>& loops() const { return loops_; }

  // How many frames lie outside a stack address, the one that holds it included. Zero if the walk
  // did not get that far; nothing if the address is not in use as stack.
  std::optional<size_t> depth_of(Address address) const;

  bool has_foreign(size_t from, size_t to) const;
  // Whether frames from `from` on are the interpreter at its own work, which includes the C
  // library's allocating and copying for it.
  bool is_interpreting(size_t from) const;
  // Whether [gc] or [gil] is among those frames.
  bool has_overhead_marker(size_t from) const;

  // Whether a throw() has passed through suspended generators to start the loop, where symbols
  // tell.
  bool is_thrown_through_generators(size_t loop) const;
  // The name of the first native frame below a loop that is shown. Empty if there is none.
  std::string_view callee_of(size_t loop) const;
  // What cannot change on the stack while a loop's call lasts, as `copy` of the stack has it: the
  // loop's own frame; and in a call of foreign code, the interpreter's frames in between, the
  // registers that the foreign code saves, and the return addresses down to that callee.
  std::string suspended_bytes(size_t loop, Bytes copy) const;

 private:
  bool is_foreign(size_t frame) const;
  AddressRange return_address_of(size_t frame) const;

  std::span<const StackFrame> frames_;
  Address sp_;
  Bytes stack_;
  bool is_truncated_;
  AddressRange interpreter_code_;
  std::vector<Loop> loops_;
};

}  // namespace hotline
