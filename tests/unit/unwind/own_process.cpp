#include "tests/unit/unwind/own_process.h"

#include "base/file.h"
#include "code/elf_image.h"
#include "process/proc_text.h"

namespace hotline {

Process own_process() {
  Process process;
  process.memory = TargetMemory(open_at(AT_FDCWD, "/proc/self/mem").value());
  for (const Mapping& mapping : parse_code_mappings(read_file("/proc/self/maps").value())) {
    std::shared_ptr<ElfImage> image;
    if (mapping.path == "[vdso]") {
      const auto bytes = process.memory.read_bytes(mapping.range.start, mapping.range.size());
      image = ElfImage::from_bytes(bytes.value(), "vdso").value();
    } else if (auto file = open_at(AT_FDCWD, mapping.path)) {
      image = ElfImage::open(*file, mapping.path, nullptr).value();
    }
    CodeRegion region{.range = mapping.range};
    if (image) {
      region.origin = CodeRegion::Origin::File;
      region.image = image;
      region.image_start = image->address_of_mapping(mapping.offset, mapping.range.size()).value();
    }
    process.code.add(region);
  }
  return process;
}

}  // namespace hotline
