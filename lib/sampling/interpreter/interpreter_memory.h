#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "access/target_memory.h"
#include "base/hash_map.h"
#include "sampling/interpreter/interpreter_walk.h"

namespace hotline {

// A target's memory, copied a page at a time as it is first needed. A page costs hardly more than
// a word does, holds dozens of frames, and shows them as they were at one moment.
struct InterpreterMemory {
 public:
  // The smallest page of any architecture: such a block is mapped whole or not at all.
  static constexpr size_t block_size = 4096;

  explicit InterpreterMemory(TargetMemory target) : target_(std::move(target)) {}

  const TargetMemory& target() const { return target_; }

  // Null if nothing is mapped there. The pointer holds until the next call.
  const std::byte* at(Address address);
  // Drops the copies, so that what follows sees the target as it is now.
  void refresh();

 private:
  TargetMemory target_;
  HashMap<Address, size_t> block_numbers_;
  std::vector<std::array<std::byte, block_size>> blocks_;
};

}  // namespace hotline
