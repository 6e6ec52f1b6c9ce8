#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "code/code_image.h"
#include "code/dwarf/dwarf_handle.h"
#include "code/dwarf/line_budget.h"
#include "code/dwarf/split_units.h"

namespace hotline {

// Lines and inline chains from DWARF. It indexes the units itself, because LLVM writes no
// .debug_aranges, and what a unit or a function holds when an address first falls in it.
class DebugInfo {
 public:
  // `supplement`, which may be null, is what dwz moved out of `dwarf`.
  DebugInfo(std::unique_ptr<DwarfHandle> dwarf, std::unique_ptr<DwarfHandle> supplement,
            SplitUnits split_units);

  // Outermost first. Code that has lines but is in no function gets one location without a name.
  std::vector<SourceLocation> locations_at(ImageAddress address);
  // Whether some code was left without lines because of their limits.
  bool has_refused_lines() const { return lines_.has_refused(); }
  const SplitUnits& split_units() const { return split_units_; }

 private:
  // Finds a DIE by an address of its code.
  class RangeIndex {
   public:
    // A range takes at least two bytes, so only damaged DWARF, whose DIEs share one long list, has
    // more.
    explicit RangeIndex(const DwarfHandle& dwarf, const SplitUnit* split = nullptr)
        : split_(split), budget_((split != nullptr ? *split->dwarf : dwarf).size() / 2) {}

    void add(Dwarf_Die& die);
    void sort();
    std::optional<Dwarf_Off> find(ImageAddress address) const;

   private:
    struct Entry {
      ImageRange range;
      Dwarf_Off die = 0;
    };
    std::vector<Entry> entries_;
    const SplitUnit* split_;  // The split unit that holds the DIEs, or null.
    size_t budget_;           // How many more ranges may be read.
  };

  static void add_functions(Dwarf_Die& unit, RangeIndex& index);
  static void add_inlined_calls(Dwarf_Die& scope, RangeIndex& index);
  static std::optional<Dwarf_Die> die_at(const DwarfHandle& dwarf, const RangeIndex& index,
                                         ImageAddress address);
  std::vector<Dwarf_Die> functions_at(Dwarf_Die& unit, ImageAddress address);

  std::unique_ptr<DwarfHandle> supplement_;
  std::unique_ptr<DwarfHandle> dwarf_;
  SplitUnits split_units_;
  RangeIndex units_;
  LineBudget lines_{*dwarf_};
  // The functions of a unit, or the calls inlined directly into a function or another call.
  BoundedCache<const void*, RangeIndex> contents_{size_t{1} << 14};
};

}  // namespace hotline
