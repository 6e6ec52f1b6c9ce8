#include "code/elf/file_mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "code/mapped_binaries.h"

namespace hotline {
namespace {

uintptr_t page_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) & ~(page_size() - 1);
}

// Answers SIGBUS within the mappings that it knows, and passes on any other.
class BusErrorGuard {
 public:
  static BusErrorGuard& instance() {
    static auto* guard = new BusErrorGuard;  // Mappings may outlive static destructors.
    return *guard;
  }

  void add(Bytes mapping) {
    const std::scoped_lock lock(mutex_);
    starts_by_end_[page_of(&mapping.back()) + page_size()] = page_of(mapping.data());
  }

  void remove(Bytes mapping) {
    const std::scoped_lock lock(mutex_);
    starts_by_end_.erase(page_of(&mapping.back()) + page_size());
  }

  void evict_all() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [end, start] : starts_by_end_) {
      ::madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
    }
  }

 private:
  BusErrorGuard() {
    struct sigaction action{};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, &previous_);
  }

  static void handle(int signal, siginfo_t* info, void* /*context*/) {
    BusErrorGuard& guard = instance();
    if (info->si_code == BUS_ADRERR && guard.zero_from(page_of(info->si_addr))) return;
    ::sigaction(signal, &guard.previous_, nullptr);
    ::raise(signal);
  }

  // Locking is safe here: the fault is synchronous, and no holder of the lock reads a mapping.
  bool zero_from(uintptr_t page) {
    const std::scoped_lock lock(mutex_);
    const auto mapping = starts_by_end_.upper_bound(page);
    if (mapping == starts_by_end_.end() || page < mapping->second) return false;
    return ::mmap(reinterpret_cast<void*>(page), mapping->first - page, PROT_READ,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }

  std::mutex mutex_;
  std::map<uintptr_t, uintptr_t> starts_by_end_;
  struct sigaction previous_{};
};

}  // namespace

void evict_mapped_binaries() { BusErrorGuard::instance().evict_all(); }

Result<FileMapping> FileMapping::create(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return system_failure("cannot examine it");
  if (!S_ISREG(status.st_mode)) return failure("not a regular file");
  if (status.st_size == 0) return failure("the file is empty");
  auto map = MemoryMap::create(fd, status.st_size, PROT_READ, MAP_PRIVATE);
  if (!map) return map.error();
  return FileMapping(std::move(*map));
}

FileMapping::FileMapping(MemoryMap map) : map_(std::move(map)) {
  BusErrorGuard::instance().add(bytes());
}

FileMapping::~FileMapping() {
  if (!bytes().empty()) BusErrorGuard::instance().remove(bytes());
}

void FileMapping::evict(Bytes part) const {
  if (bytes().empty() || part.empty()) return;
  const uintptr_t start = page_of(part.data());
  ::madvise(reinterpret_cast<void*>(start), page_of(&part.back()) + page_size() - start,
            MADV_DONTNEED);
}

}  // namespace hotline
