#pragma once

#include <cstddef>
#include <cstdint>

#include "base/hash_map.h"
#include "code/dwarf/dwarf_handle.h"

namespace hotline {

// libdw decodes a unit's line table whole and keeps it. One byte can make a row, and a row takes
// 40 bytes, or 100 while it is sorted. This decides which tables are worth that.
class LineBudget {
 public:
  static constexpr uint64_t largest_table = uint64_t{16} << 20;
  static constexpr size_t most_rows = 16'000'000;

  explicit LineBudget(const DwarfHandle& dwarf, size_t rows = most_rows)
      : tables_(dwarf.section(DwarfSections::Line)), rows_left_(rows) {}

  // Whether libdw may be asked for the unit's lines and files.
  bool admits(Dwarf_Die& unit);
  bool has_refused() const { return has_refused_; }

 private:
  Bytes tables_;
  HashSet<Dwarf_Word> decoded_;  // By offset.
  size_t rows_left_;
  bool has_refused_ = false;
};

}  // namespace hotline
