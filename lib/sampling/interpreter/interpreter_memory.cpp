#include "sampling/interpreter/interpreter_memory.h"

#include <algorithm>
#include <cstring>

namespace hotline {
namespace {

// 256 KiB for each process. Only a very deep stack touches more.
constexpr size_t max_blocks = ScatterReader::max_parts;

}  // namespace

const std::byte* InterpreterMemory::at(Address address) {
  const size_t offset = address.value() % block_size;
  const Address start = address - offset;
  auto known = copies_.find(start);
  if (known == copies_.end()) {
    if (copies_.size() == max_blocks) refresh();
    const size_t number = copies_.size();
    if (number == blocks_.size()) blocks_.emplace_back();
    if (!start || target_.read_some(start, blocks_[number]) != block_size) return nullptr;
    known = copies_.emplace(start, Copy{number}).first;
  }
  Copy& copy = known->second;
  if (!std::exchange(copy.is_used, true)) used_.push_back({start, start + block_size});
  return &blocks_[copy.number][offset];
}

void InterpreterMemory::refresh() {
  copies_.clear();
  used_.clear();
}

void InterpreterMemory::refresh(std::span<const AddressRange> blocks, ScatterReader& reader) {
  refresh();
  blocks = blocks.first(std::min(blocks.size(), max_blocks));
  if (blocks_.size() < blocks.size()) blocks_.resize(blocks.size());
  const size_t copied = reader.read(blocks, std::as_writable_bytes(std::span(blocks_)));
  for (size_t number = 0; number < copied / block_size; ++number) {
    copies_.emplace(blocks[number].start, Copy{number});
  }
}

uint64_t interpreter_load(InterpreterMemory* memory, uint64_t address, uint32_t size) {
  // Real fields are aligned, and so lie within one block.
  const std::byte* const bytes = address % size == 0 ? memory->at(Address(address)) : nullptr;
  uint64_t value = 0;
  if (bytes != nullptr) std::memcpy(&value, bytes, size);
  return value;
}

}  // namespace hotline
