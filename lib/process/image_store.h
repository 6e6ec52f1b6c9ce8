#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "access/access.h"
#include "base/advice_list.h"
#include "code/elf_image.h"
#include "process/proc_directory.h"
#include "process/process.h"

namespace hotline {

// Finds the code behind a mapping. All processes that map one file share one image.
class ImageStore {
 public:
  explicit ImageStore(Access& access) : access_(access) {}

  // Never uses a file that has taken the mapped one's name.
  CodeRegion region_for(const Process& process, const ProcDirectory& proc, const Mapping& mapping);

  // Lets go of the images that no process has had since the last call. Until then they pin their
  // files, and the mounts that those are on.
  void release_idle();

  std::vector<Advice> advice() const;

 private:
  struct Entry {
    std::shared_ptr<ElfImage> image;
    int64_t modified = 0;  // Tells a file that was rewritten in place.
    bool idle = false;
  };

  Result<UniqueFd> open_file(const Process& process, const ProcDirectory& proc,
                             const Mapping& mapping, const std::string& path);
  // Null for a file that is not ELF.
  Result<std::shared_ptr<ElfImage>> image_for(const Process& process, const ProcDirectory& proc,
                                              const Mapping& mapping, const std::string& path);

  Access& access_;
  std::map<std::pair<uint64_t, uint64_t>, Entry> images_;  // By device and inode.
  std::shared_ptr<ElfImage> vdso_;
  AdviceList advice_;
};

}  // namespace hotline
