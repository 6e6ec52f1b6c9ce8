#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "base/result.h"

namespace hotline {

size_t page_size();

// Owns a range of our own address space that mmap() made.
class MemoryMap {
 public:
  static Result<MemoryMap> create(int fd, size_t size, int protection, int flags,
                                  size_t offset = 0);

  MemoryMap() = default;
  MemoryMap(MemoryMap&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MemoryMap& operator=(MemoryMap&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryMap();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  explicit MemoryMap(std::span<std::byte> bytes) : bytes_(bytes) {}

  std::span<std::byte> bytes_;
};

}  // namespace hotline
