#pragma once

#include <unistd.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/file.h"
#include "base/unique_fd.h"

namespace hotline {

// Reads the memory of a running process, which may change or end under any read. Copies share the
// descriptor, and any thread may read.
class TargetMemory {
 public:
  // Every read fails.
  TargetMemory() = default;
  // From /proc/PID/mem; in tests, from any file whose offsets stand for addresses.
  explicit TargetMemory(UniqueFd file)
      : file_(file ? std::make_shared<const UniqueFd>(std::move(file)) : nullptr) {}

  explicit operator bool() const { return file_ != nullptr; }

  // Whether the process has exited or called exec() since its memory was opened. The kernel then
  // reports the end of the file, where otherwise any address gives an error or data. Frequent
  // callers name one that is mapped: for any other, the kernel locks the target's map for writing.
  bool is_gone(Address mapped = {}) const {
    std::byte first{};
    return file_ && ::pread(file_->get(), &first, 1, static_cast<off_t>(mapped.value())) == 0;
  }

  // Reads up to the first unmapped page, and returns how much that was.
  size_t read_some(Address address, std::span<std::byte> buffer) const {
    if (!file_) return 0;
    return read_at(file_->get(), FileOffset(address.value()), buffer).value_or(0);
  }

  template <PlainData T>
  std::optional<T> read(Address address) const {
    T value;
    if (read_some(address, std::as_writable_bytes(std::span(&value, 1))) != sizeof value) return {};
    return value;
  }

  // The caller bounds `size`.
  std::optional<std::vector<std::byte>> read_bytes(Address address, size_t size) const {
    std::vector<std::byte> bytes(size);
    if (read_some(address, bytes) != size) return std::nullopt;
    return bytes;
  }

 private:
  std::shared_ptr<const UniqueFd> file_;
};

}  // namespace hotline
