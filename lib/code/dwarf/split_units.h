#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "code/dwarf/debug_file.h"
#include "code/dwarf/dwarf_handle.h"

namespace hotline {

// With -gsplit-dwarf, a binary keeps only a skeleton of each unit, with its lines and addresses.
// The unit's functions and inlined calls are in a .dwo file, or in a .dwp package of such files.
struct SplitUnit {
  std::unique_ptr<DwarfHandle> dwarf;
  Dwarf_Die die{};
  Dwarf_Addr base = 0;  // What its lists of ranges count from, which only the skeleton says.
};

// Finds the split units of one binary. libdw could, but not within the target's root.
class SplitUnits {
 public:
  static constexpr size_t most_files = 4096;

  SplitUnits(std::string binary_path, FileOpener open)
      : binary_path_(std::move(binary_path)), open_(std::move(open)) {}

  // Null if `skeleton`, a unit of `binary`, is a whole unit or its other half cannot be had.
  const SplitUnit* find(const DwarfHandle& binary, Dwarf_Die& skeleton);
  // Explains the first split unit that could not be found or read.
  const std::optional<Advice>& advice() const { return advice_; }

 private:
  struct File {
    ElfFile elf;
    DwarfSections sections;
  };
  struct Entry {
    const File* file = nullptr;
    std::optional<SplitUnit> unit;
  };

  const File* file_at(const std::string& path);
  Entry search(const DwarfHandle& binary, Dwarf_Die& skeleton, uint64_t id);

  std::string binary_path_;
  FileOpener open_;
  std::map<std::string, std::optional<File>> files_;  // By path.
  std::map<uint64_t, Entry> units_;                   // By the id that both halves have.
  std::optional<Advice> advice_;
};

// A unit's parts of the sections of a .dwp package, going by the package's .debug_cu_index.
std::optional<DwarfSections::Contents> find_in_package(Bytes index, uint64_t id,
                                                       DwarfSections::Contents sections);

// Where dwarf_ranges() is to start for a DIE of a split unit. Given 0, it finds the list itself,
// but then forgets the base.
ptrdiff_t start_of_ranges(const SplitUnit& unit, Dwarf_Die& die);

}  // namespace hotline
