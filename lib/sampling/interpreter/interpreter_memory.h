#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "access/scatter_reader.h"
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
  // The same, but copies these blocks at once, as far as they are mapped. That is much quicker than
  // copying each when at() first needs it.
  void refresh(std::span<const AddressRange> blocks, ScatterReader& reader);

  // The blocks that at() has needed since the last refresh, in the order of their first use.
  const std::vector<AddressRange>& used_blocks() const { return used_; }

 private:
  struct Copy {
    size_t number = 0;  // In `blocks_`.
    bool is_used = false;
  };

  TargetMemory target_;
  HashMap<Address, Copy> copies_;
  std::vector<AddressRange> used_;
  std::vector<std::array<std::byte, block_size>> blocks_;
};

}  // namespace hotline
