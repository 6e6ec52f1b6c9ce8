#include "base/memory_map.h"

#include <sys/mman.h>
#include <unistd.h>

namespace hotline {

size_t page_size() {
  static const auto size = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

Result<MemoryMap> MemoryMap::create(int fd, size_t size, int protection, int flags, size_t offset) {
  void* start = ::mmap(nullptr, size, protection, flags, fd, static_cast<off_t>(offset));
  if (start == MAP_FAILED) return system_failure("cannot map {} bytes", size);
  return MemoryMap({static_cast<std::byte*>(start), size});
}

MemoryMap::~MemoryMap() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace hotline
