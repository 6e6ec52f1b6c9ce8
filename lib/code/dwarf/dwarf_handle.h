#pragma once

#include <memory>
#include <string>
#include <vector>

#include <elfutils/libdw.h>

#include "base/memory_map.h"
#include "base/result.h"
#include "code/elf/elf_file.h"

namespace hotline {

// libdw's view of the sections of a file that names and lines need. Given the file itself, libdw
// would inflate all the others too, know no zstd, and look for more files outside the target's
// root.
class DwarfHandle {
 public:
  static bool is_in(const ElfFile& file);
  // `file` must outlive the result.
  static Result<std::unique_ptr<DwarfHandle>> open(const ElfFile& file);

  Dwarf* get() const { return dwarf_.get(); }
  // Of those sections together, inflated.
  size_t size() const { return size_; }
  Bytes line_tables() const { return line_tables_; }

 private:
  size_t size_ = 0;
  Bytes line_tables_;
  std::vector<MemoryMap> inflated_;
  std::string headers_;  // Of an ELF file whose sections are all empty.
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace hotline
