#pragma once

#include <memory>
#include <string>

#include "base/address.h"
#include "code/code_image.h"

namespace hotline {

// Executable memory of a process, and the code in it.
struct CodeRegion {
  enum class Origin {
    File,       // An ELF file or the vDSO. `image` is an ElfImage, or null if it is unreadable.
    Anonymous,  // No JIT has announced it, so `image` is null. Includes memfds.
    Jit,
  };

  // How much a JIT has announced about its code, from most to least.
  enum class Detail {
    Object,  // An ELF object: unwind rules, and perhaps lines and inline chains.
    Record,  // A jitdump record: the machine code, and perhaps lines.
    Name,    // A line of a perf map.
  };

  AddressRange range;
  Origin origin = Origin::Anonymous;
  std::shared_ptr<CodeImage> image;
  ImageAddress image_start;  // Of range.start. Without an image: the offset in the file.
  std::string path;          // As the target sees it. Empty if there is no file.
  uint64_t inode = 0;
  Detail detail = Detail::Object;

  ImageAddress to_image(Address address) const { return image_start + (address - range.start); }
  Address from_image(ImageAddress address) const { return range.start + (address - image_start); }
};

}  // namespace hotline
