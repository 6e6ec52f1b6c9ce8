#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtimes/cpython/objects/code_object.h"

namespace hotline {

// Learns in which register or stack slot the evaluation loop keeps the code object that it runs.
//
// Up to CPython 3.10, functions with equal bodies share their bytecode, so an instruction does not
// tell which of them is running. The loop's frame has the address of the right one, but can have
// another's too, left over from an earlier call. The right one is in the slot that most often has
// any.
//
// `words` is NativeOutline::Loop::words(), and `candidates` are the functions that share the
// sampled instruction.
class CodeSlot {
 public:
  // Counts the slots that have a candidate, and returns what the one with the highest count has.
  // Zero if there is none, or a tie.
  Address learn_and_choose(std::span<const Address> words, std::span<const CodeId> candidates);
  // Whether the slot with the highest count of all has a candidate. If not, the running function is
  // probably one that we have yet to find.
  bool has_one_of(std::span<const Address> words, std::span<const CodeId> candidates) const;

 private:
  std::vector<uint64_t> counts_;  // For each of the words.
};

}  // namespace hotline
