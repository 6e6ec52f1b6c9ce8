#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "access/target_memory.h"
#include "process/proc_text.h"

namespace hotline {

// An ELF file as it lies in a process's memory, for when the file itself can no longer be opened.
// Memory holds its code, its CFI and its exported symbols, but no other symbols and no DWARF.
class LoadedFile {
 public:
  // `code` is an executable mapping, and `parts` are all the present mappings of its file. Nothing
  // if `code` is not among them any more, or the file is not ELF.
  static std::optional<LoadedFile> find(const TargetMemory& memory, const Mapping& code,
                                        std::span<const Mapping> parts);

  // The file's size up to the end of its last segment. It is untrusted: check it before copy().
  uint64_t size() const { return size_; }

  struct Copy {
    std::vector<std::byte> file;  // One that ElfImage can read.
    size_t hash = 0;              // Of its code and constants, which are the same in each process.
  };
  // Nothing if the process has unmapped a segment, or has ended.
  std::optional<Copy> copy() const;

 private:
  TargetMemory memory_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  uint64_t bias_ = 0;  // The load bias: a run-time address minus its link-time address.
  uint64_t size_ = 0;
};

}  // namespace hotline
