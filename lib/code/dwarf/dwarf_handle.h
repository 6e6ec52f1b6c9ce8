#pragma once

#include <memory>
#include <string>

#include <elfutils/libdw.h>

#include "base/result.h"
#include "code/dwarf/dwarf_sections.h"
#include "code/elf/elf_file.h"

namespace hotline {

// libdw's view of the sections of a file that names and lines need. Given the file itself, libdw
// would inflate all the others too, know no zstd, and look for more files outside the target's
// root.
class DwarfHandle {
 public:
  // `file` must outlive the result.
  static Result<std::unique_ptr<DwarfHandle>> open(const ElfFile& file);
  // The same for sections that the caller has put together, of a file with this header.
  static Result<std::unique_ptr<DwarfHandle>> open(const Elf64_Ehdr& header,
                                                   const DwarfSections::Contents& contents);

  Dwarf* get() const { return dwarf_.get(); }
  // The total size of those sections, after decompression.
  size_t size() const { return size_; }
  Bytes section(DwarfSections::Kind kind) const { return contents_[kind]; }

 private:
  size_t size_ = 0;
  DwarfSections::Contents contents_;
  DwarfSections own_sections_;
  std::string headers_;  // Of an ELF file whose sections are all empty.
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace hotline
