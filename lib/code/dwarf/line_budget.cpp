#include "code/dwarf/line_budget.h"

#include <dwarf.h>

#include <algorithm>

namespace hotline {
namespace {

uint64_t table_size_at(Bytes tables, uint64_t offset) {
  ByteReader in(tables);
  in.skip(offset);
  const auto size = in.read<uint32_t>();
  return size == UINT32_MAX ? in.read<uint64_t>() : size;  // The mark of 64-bit DWARF.
}

}  // namespace

bool LineBudget::admits(Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset = 0;
  if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0) return false;
  if (decoded_.contains(offset)) return true;
  if (rows_left_ == 0 || table_size_at(tables_, offset) > largest_table) {
    has_refused_ = true;
    return false;
  }
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) == 0) rows_left_ -= std::min(rows_left_, count);
  decoded_.insert(offset);
  return true;
}

}  // namespace hotline
