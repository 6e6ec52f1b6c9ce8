#pragma once

#include <map>
#include <optional>
#include <string>

#include "code/cfi/frame_table.h"
#include "code/elf/elf_file.h"
#include "code/symbols/symbol_table.h"

namespace hotline {

// Says which function an address is in, from all that an image has: symbols, the extents in its
// CFI, its PLT, and for code without a symbol the jumps that tie it to code with one.
class FunctionIndex {
 public:
  // The arguments must outlive it. `full` is as for SymbolTable.
  FunctionIndex(const ElfFile& file, const ElfFile& full, FrameTable& frames);

  std::optional<Function> at(ImageAddress address);

 private:
  std::optional<Function> declared_at(ImageAddress address);
  std::optional<Function> plt_stub_at(ImageAddress address);
  std::string_view name_in_got_slot(ImageAddress slot) const;
  std::optional<Function> owner_of_cold_part(ImageRange part);
  std::optional<Function> vdso_entry_for(ImageRange body);
  std::vector<ImageAddress> jumps_in(ImageRange range) const;

  const ElfFile* file_;
  FrameTable* frames_;
  SymbolTable symbols_;
  // By start address. Each has at most one entry for a function of the image.
  std::map<ImageAddress, std::string> plt_names_;
  std::map<ImageAddress, Function> owners_;
};

}  // namespace hotline
