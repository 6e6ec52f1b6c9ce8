#include "code/elf/file_mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdint>
#include <map>
#include <utility>

#include "base/mutex.h"
#include "code/mapped_binaries.h"

namespace hotline {
namespace {

// The byte that marks our copy of the first page. No ELF file starts with it.
constexpr std::byte witness_mark{0xff};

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

  void add(Bytes mapping, int protection) {
    const MutexLock lock(mutex_);
    by_end_[page_of(&mapping.back()) + page_size()] = {page_of(mapping.data()), protection};
  }

  void remove(Bytes mapping) {
    const MutexLock lock(mutex_);
    by_end_.erase(page_of(&mapping.back()) + page_size());
  }

  void evict_all() {
    const MutexLock lock(mutex_);
    for (const auto& [end, mapping] : by_end_) {
      if (mapping.protection != PROT_READ) continue;  // What was written to it would be lost.
      ::madvise(reinterpret_cast<void*>(mapping.start), end - mapping.start, MADV_DONTNEED);
    }
  }

 private:
  struct Guarded {
    uintptr_t start = 0;
    int protection = 0;
  };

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
    const MutexLock lock(mutex_);
    const auto mapping = by_end_.upper_bound(page);
    if (mapping == by_end_.end() || page < mapping->second.start) return false;
    return ::mmap(reinterpret_cast<void*>(page), mapping->first - page, mapping->second.protection,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }

  Mutex mutex_;
  std::map<uintptr_t, Guarded> by_end_ ABSL_GUARDED_BY(mutex_);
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
  auto witness = MemoryMap::create(fd, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE);
  if (!witness) return witness.error();
  return FileMapping(std::move(*map), std::move(*witness));
}

FileMapping::FileMapping(MemoryMap map, MemoryMap witness)
    : map_(std::move(map)), witness_(std::move(witness)) {
  BusErrorGuard::instance().add(bytes(), PROT_READ);
  BusErrorGuard::instance().add(witness_.bytes(), PROT_READ | PROT_WRITE);
  *static_cast<volatile std::byte*>(witness_.bytes().data()) = witness_mark;
}

FileMapping::~FileMapping() {
  if (bytes().empty()) return;
  BusErrorGuard::instance().remove(bytes());
  BusErrorGuard::instance().remove(witness_.bytes());
}

bool FileMapping::was_truncated() const {
  return !bytes().empty() &&
         *static_cast<volatile std::byte*>(witness_.bytes().data()) != witness_mark;
}

void FileMapping::evict(Bytes part) const {
  // The kernel maps this much around each page that is touched, so less would soon be back.
  constexpr size_t fault_around_bytes = 64 << 10;
  if (bytes().empty() || part.size() < fault_around_bytes) return;
  const uintptr_t start = page_of(part.data());
  ::madvise(reinterpret_cast<void*>(start), page_of(&part.back()) + page_size() - start,
            MADV_DONTNEED);
}

}  // namespace hotline
