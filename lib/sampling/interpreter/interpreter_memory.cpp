#include "sampling/interpreter/interpreter_memory.h"

#include <cstring>

namespace hotline {

const std::byte* InterpreterMemory::at(Address address) {
  // 256 KiB for each process. Only a very deep stack touches more.
  constexpr size_t max_blocks = 64;

  const size_t offset = address.value() % block_size;
  const Address start = address - offset;
  auto known = block_numbers_.find(start);
  if (known == block_numbers_.end()) {
    if (block_numbers_.size() == max_blocks) refresh();
    const size_t number = block_numbers_.size();
    if (number == blocks_.size()) blocks_.emplace_back();
    if (!start || target_.read_some(start, blocks_[number]) != block_size) return nullptr;
    known = block_numbers_.emplace(start, number).first;
  }
  return &blocks_[known->second][offset];
}

void InterpreterMemory::refresh() { block_numbers_.clear(); }

uint64_t interpreter_load(InterpreterMemory* memory, uint64_t address, uint32_t size) {
  // Real fields are aligned, and so lie within one block.
  const std::byte* const bytes = address % size == 0 ? memory->at(Address(address)) : nullptr;
  uint64_t value = 0;
  if (bytes != nullptr) std::memcpy(&value, bytes, size);
  return value;
}

}  // namespace hotline
