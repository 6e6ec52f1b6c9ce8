#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "code/code_image.h"
#include "code/elf/elf_file.h"

namespace hotline {

// The code symbols of an image by address. Sorting them reads no name, so that most of a string
// table never enters memory.
class SymbolTable {
 public:
  // `full` is the file whose .symtab counts: `file` itself, or its debug file. Both must outlive
  // us.
  SymbolTable(const ElfFile& file, const ElfFile& full);

  // The symbol whose size covers `address`. Of aliases, the one that callers are likely to write.
  std::optional<Symbol> covering(ImageAddress address) const;
  // If the last symbol before `address` has no size, as is common in assembly: that one, reaching
  // to the next symbol or the end of its section.
  std::optional<Symbol> label_before(ImageAddress address) const;

 private:
  struct Table {
    const Section* symbols = nullptr;
    const Section* names = nullptr;
  };

  struct Entry {
    ImageAddress start;
    uint32_t size;
    uint32_t table : 1;
    uint32_t index : 31;
  };
  using Iterator = std::vector<Entry>::const_iterator;

  void add(uint32_t table, const ElfFile& file, uint32_t type);
  Iterator first_after(ImageAddress address) const;
  std::string_view best_alias(Iterator last) const;

  const ElfFile* file_;
  std::array<Table, 2> tables_;
  std::vector<Entry> entries_;  // By start, and then the longest first.
};

// Looks through the file's .dynsym and .symtab without indexing them.
std::optional<Symbol> find_symbol_in(const ElfFile& file, std::string_view name);
// The same, but reads only the names of writable variables of this size. All names together can
// take hundreds of MB.
std::optional<Symbol> find_variable_in(const ElfFile& file, std::string_view name, uint64_t size);

}  // namespace hotline
