#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "code/elf/elf_file.h"
#include "code/elf_image.h"

namespace hotline {

struct DebugFile {
  ElfFile elf;
  std::string path;
};

// Finds the debug info that was split from `file`, by build id or .gnu_debuglink, where gdb would.
// A file from another build is refused, and `advice` says so.
std::optional<DebugFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const FileOpener& open, std::vector<Advice>& advice);

// Finds the DWARF that dwz moved out of `file`, to be shared with other binaries.
std::optional<DebugFile> find_supplement(const ElfFile& file, const std::string& path,
                                         const FileOpener& open);

}  // namespace hotline
