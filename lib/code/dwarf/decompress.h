#pragma once

#include <cstddef>
#include <vector>

#include "base/memory_map.h"
#include "base/result.h"
#include "code/elf/elf_file.h"

namespace hotline {

bool is_compressed(const Section& section);

// The content of a section that zlib or zstd compressed, in the ELF standard's way or GNU's older.
Result<MemoryMap> decompress(const Section& section);

// The content of a section that is one xz stream.
Result<std::vector<std::byte>> decompress_xz(const Section& section);

}  // namespace hotline
