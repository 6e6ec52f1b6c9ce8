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

// Nothing if there is no ELF file at `path`.
std::optional<DebugFile> open_debug_candidate(const std::string& path, const FileOpener& open);

// Finds the debug info that was split from `file`, by build id or .gnu_debuglink, where gdb would.
// A file from another build is refused, and `advice` says so.
std::optional<DebugFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const FileOpener& open, std::vector<Advice>& advice);

// Finds the DWARF that dwz moved out of `file`, to be shared with other binaries.
std::optional<DebugFile> find_supplement(const ElfFile& file, const std::string& path,
                                         const FileOpener& open);

// The function symbols that Fedora and RHEL leave in a stripped binary, as a compressed ELF file in
// .gnu_debugdata. If that is damaged, `advice` says so.
std::optional<ElfFile> read_mini_debug_info(const ElfFile& file, const std::string& path,
                                            std::vector<Advice>& advice);

}  // namespace hotline
