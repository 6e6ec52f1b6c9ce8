#pragma once

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/registers.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Tells whether a Python frame that was read after a sample is the one that made the sampled call.
//
// Return addresses cannot tell: all calls of built-in functions leave the evaluation loop through
// the same few places. But the loop holds its next instruction's address across a call, in a
// register or on the stack, so the sample itself shows which instruction was running.
class LateEvidence {
 public:
  // Both stacks start at the sample's stack pointer.
  LateEvidence(const Registers& registers, Bytes sampled_stack, Bytes later_stack)
      : registers_(registers), sampled_(sampled_stack), later_(later_stack) {}

  // `suspended` is the stack of the loop and of whatever passed its call on, none of which changes
  // while that call lasts.
  bool was_running(const PythonSite& site, AddressRange suspended) const;

 private:
  bool holds_pointer_into(AddressRange target, AddressRange suspended) const;
  bool is_unchanged(AddressRange range) const;

  const Registers& registers_;
  Bytes sampled_;
  Bytes later_;
};

}  // namespace hotline
