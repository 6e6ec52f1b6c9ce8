#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hotline {

// Makes an ELF file of segments that were copied from a process to their offsets in `file`. Section
// headers are never loaded, so it gets new ones: for each segment, for the build id, and for the
// symbols that the dynamic linker uses. `bias` is what loading added to the file's addresses.
std::vector<std::byte> with_dynamic_sections(std::vector<std::byte> file, Elf64_Ehdr header,
                                             std::span<const Elf64_Phdr> segments, uint64_t bias);

}  // namespace hotline
