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

// Finds the calls of CPython's evaluation loop among a sample's native frames. Frames are counted
// from the outermost. Code that is not the interpreter's own is called external.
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
    // Whether a register or a stack slot has the value. False rules a value out, but true does not
    // prove it, as a slot can be left over from earlier.
    bool holds(Address value) const;
    // The registers, and then the stack slots.
    std::vector<Address> words() const;
  };

  // Both must outlive it, and `stack` must keep its length.
  NativeOutline(const UnwoundSample& sample, const CallStack& stack, AddressRange interpreter_code);

  size_t size() const { return frames_.size(); }
  bool is_truncated() const { return is_truncated_; }
  // Outermost first. A loop in which unwinding failed is left out, as its frame's size is unknown.
  const std::vector<Loop>& loops() const { return loops_; }

  // How many frames lie outside a stack address, the one that holds it included. Zero if the walk
  // did not get that far; nothing if the address is not in use as stack.
  std::optional<size_t> depth_of(Address address) const;

  bool has_external(size_t from, size_t to) const;
  // Whether frames from `from` on are the interpreter at its own work, which includes the C
  // library's allocating and copying for it.
  bool is_interpreting(size_t from) const;
  // The stack pointer of the interpreter's frame through which the innermost loop has called
  // external code. Zero if it has not.
  Address caller_of_external_code() const;
  // Whether [gc] or [gil] is among those frames.
  bool has_overhead_marker(size_t from) const;

  // Whether a throw() has passed through suspended generators to start the loop, where symbols
  // tell.
  bool is_thrown_through_generators(size_t loop) const;
  // The name of the first native frame below a loop that is shown. Empty if there is none.
  std::string_view callee_of(size_t loop) const;
  // The bytes of a copy of the stack that cannot change while the loop's current call lasts, so
  // that comparing two copies shows whether it is still the same call. They are the loop's own
  // frame; and in a call of external code also the interpreter's frames in between, the registers
  // that the external code has saved, and the return addresses down to the callee.
  std::string suspended_bytes(size_t loop, Address start, Bytes copy) const;
  std::string suspended_bytes(size_t loop) const { return suspended_bytes(loop, sp_, stack_); }

 private:
  bool is_external(size_t frame) const;
  size_t first_external(size_t from, size_t to) const;  // `to` if there is none.
  AddressRange return_address_of(size_t frame) const;

  std::span<const StackFrame> frames_;
  Address sp_;
  Bytes stack_;
  bool is_truncated_;
  AddressRange interpreter_code_;
  std::vector<Loop> loops_;
};

}  // namespace hotline
