#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/registers.h"
#include "process/process.h"
#include "unwind/rule_cache.h"

namespace hotline {

struct NativeFrame {
  // An address inside the instruction in progress: in a caller, one below the return address.
  Address pc;
  // The frame's own part of the stack: from its stack pointer to its caller's. The end is 0 where
  // the walk broke off.
  AddressRange stack;
  // Null outside known code. Valid until the process's address space changes.
  const CodeRegion* region = nullptr;
  // The values of its callee-saved registers, in the order of arch::callee_saved. Zero for those
  // that the walk could not recover.
  std::array<uint64_t, arch::callee_saved.size()> preserved{};
};

struct NativeStack {
  enum class End {
    EntryPoint,  // The walk is whole.
    StackCut,    // It needed bytes beyond the copy.
    NoRule,      // No method gave a caller that passed the checks.
  };

  std::vector<NativeFrame> frames;  // Innermost first.
  End end = End::NoRule;
};

// Turns registers and stack bytes into return addresses. It uses CFI where there is any, then
// analysis of the machine code, then frame pointers. One instance serves all processes.
class Unwinder {
 public:
  // Rules from machine code are slow to derive, so a walk that is only a trial does without them.
  enum class Rules { All, OnlyCfi };

  // `stack` starts at the stack pointer. The result is valid until the next call.
  const NativeStack& walk(const Process& process, const Registers& registers, Bytes stack,
                          Rules allowed = Rules::All);

 private:
  RuleCache rules_;
  NativeStack result_;
};

}  // namespace hotline
