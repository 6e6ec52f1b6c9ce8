#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/memory_map.h"
#include "base/result.h"
#include "code/elf/elf_file.h"

namespace hotline {

// The DWARF sections that names and lines need, inflated.
class DwarfSections {
 public:
  enum Kind : uint8_t { Info, Abbrev, Line, LineStr, Str, StrOffsets, Addr, Ranges, Rnglists };
  // After ".debug_", in the same order.
  static constexpr std::array<std::string_view, 9> names = {
      "info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists"};
  using Contents = std::array<Bytes, names.size()>;

  static bool are_in(const ElfFile& file);
  // `suffix` follows each name: ".dwo" in a split file. `file` must outlive the result.
  static Result<DwarfSections> read(const ElfFile& file, std::string_view suffix = "");

  const Contents& contents() const { return contents_; }

 private:
  Contents contents_;
  std::vector<MemoryMap> inflated_;
};

}  // namespace hotline
