#include "access/scatter_reader.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace hotline {

size_t ScatterReader::read(std::span<const AddressRange> parts, std::span<std::byte> buffer) {
  parts = parts.first(std::min(parts.size(), max_parts));
  if (uses_system_call_ && !parts.empty()) {
    std::array<iovec, max_parts> remote;
    std::ranges::transform(parts, remote.begin(), [](const AddressRange& part) {
      return iovec{reinterpret_cast<void*>(part.start.value()), part.size()};
    });
    const iovec local{buffer.data(), buffer.size()};
    const ssize_t count = ::process_vm_readv(pid_, &local, 1, remote.data(), parts.size(), 0);
    if (count >= 0) return static_cast<size_t>(count);
    if (errno == EFAULT) return 0;
    uses_system_call_ = false;
  }
  return read_through_descriptor(parts, buffer);
}

size_t ScatterReader::read_through_descriptor(std::span<const AddressRange> parts,
                                              std::span<std::byte> buffer) const {
  size_t total = 0;
  for (const AddressRange& part : parts) {
    const size_t count = memory_.read_some(part.start, buffer.subspan(total, part.size()));
    total += count;
    if (count < part.size()) break;
  }
  return total;
}

}  // namespace hotline
