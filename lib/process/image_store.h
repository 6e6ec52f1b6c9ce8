#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "base/clock.h"
#include "code/elf_image.h"
#include "process/proc_directory.h"
#include "process/process.h"

namespace hotline {

struct MappedCode {
  CodeRegion region;
  // The time from which samples may be named by the region's image; zero if all may be. A path and
  // an inode do not identify a build: a file can be overwritten, and a new file often gets the
  // inode of a deleted one. So we trust the image only for samples that were taken after the file
  // last changed.
  Timestamp valid_from;
};

// Finds the code behind a mapping. All processes that map one file share one image.
class ImageStore {
 public:
  // The limit for all files that are copied from memory. One may take half of what is left.
  static constexpr uint64_t most_copied_bytes = uint64_t{512} << 20;

  explicit ImageStore(Access& access, uint64_t copy_budget = most_copied_bytes)
      : access_(access), copy_budget_(copy_budget) {}

  MappedCode code_of(const Process& process, const ProcDirectory& proc, const Mapping& mapping);

  // Frees the images that no process has used since the last call. An image keeps its file open,
  // which also keeps the file system from being unmounted.
  void release_idle();

  std::vector<Advice> advice() const;

 private:
  struct DatedImage {
    std::shared_ptr<ElfImage> image;  // Null for memory that is no ELF file's.
    Timestamp valid_from;
  };
  struct Entry {
    DatedImage dated;
    size_t version = 0;  // Changes when the file is rewritten in place.
    std::string path;
    uint64_t copied_bytes = 0;
    bool idle = false;
  };
  // Device, inode and hash. An open file is known by the first two, as its inode cannot be reused
  // while we hold it. A copy from memory is known by the hash of its content and path.
  using Key = std::tuple<uint64_t, uint64_t, size_t>;

  Result<DatedImage> image_for(const Process& process, const ProcDirectory& proc,
                               const Mapping& mapping, const std::string& path);
  Result<UniqueFd> open_file(const Process& process, const ProcDirectory& proc,
                             const Mapping& mapping, const std::string& path);
  Result<DatedImage> image_from_memory(const Process& process, const ProcDirectory& proc,
                                       const Mapping& mapping, const Error& file_error);
  void note_if_rebuilt(uint64_t device, const std::string& path);

  Access& access_;
  uint64_t copy_budget_;  // The bytes that may still be copied.
  std::map<Key, Entry> images_;
  std::shared_ptr<ElfImage> vdso_;
  AdviceList advice_;
};

}  // namespace hotline
