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
  // A mapping's path and inode do not tell one build from the next: a file can be overwritten, and
  // a new one often gets the number of a deleted one. But while the mapping lasts, no other file
  // has that number. So the image is right for each sample that comes after the file last changed.
  // Zero if that was before any sample that is still to come.
  Timestamp valid_from;
};

// Finds the code behind a mapping. All processes that map one file share one image.
class ImageStore {
 public:
  // Of all the files that are read from memory, together. Each may take half of what is left.
  static constexpr uint64_t most_copied_bytes = uint64_t{512} << 20;

  explicit ImageStore(Access& access, uint64_t copy_budget = most_copied_bytes)
      : access_(access), copy_budget_(copy_budget) {}

  MappedCode code_of(const Process& process, const ProcDirectory& proc, const Mapping& mapping);

  // Lets go of the images that no process has had since the last call. Until then they pin their
  // files, and the mounts that those are on.
  void release_idle();

  std::vector<Advice> advice() const;

 private:
  struct DatedImage {
    std::shared_ptr<ElfImage> image;  // Null for memory that is no ELF file's.
    Timestamp valid_from;
  };
  struct Entry {
    DatedImage dated;
    size_t version = 0;  // Tells a file that was rewritten in place.
    std::string path;
    uint64_t copied_bytes = 0;
    bool idle = false;
  };
  // A device and an inode, which the image pins. A copy pins nothing, and has only a hash.
  using Key = std::tuple<uint64_t, uint64_t, size_t>;

  Result<DatedImage> image_for(const Process& process, const ProcDirectory& proc,
                               const Mapping& mapping, const std::string& path);
  Result<UniqueFd> open_file(const Process& process, const ProcDirectory& proc,
                             const Mapping& mapping, const std::string& path);
  Result<DatedImage> image_from_memory(const Process& process, const ProcDirectory& proc,
                                       const Mapping& mapping, const Error& file_error);
  void note_if_rebuilt(uint64_t device, const std::string& path);

  Access& access_;
  uint64_t copy_budget_;  // What is left of it.
  std::map<Key, Entry> images_;
  std::shared_ptr<ElfImage> vdso_;
  AdviceList advice_;
};

}  // namespace hotline
