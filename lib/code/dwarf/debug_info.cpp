#include "code/dwarf/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "code/dwarf/die.h"

namespace hotline {
namespace {

// The scopes that can hold a function. Besides namespaces and modules, Fortran nests procedures,
// and GCC puts a lambda inside its class, which is inside the enclosing function.
bool may_hold_functions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
         tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

// Visits the children of `parent`, and in turn those of each child for which `visit` says so.
// Returns where the last visited DIE lies. A damaged sibling link can lead back into a subtree,
// which would double the work at each level, so the walk only ever moves forward.
template <class Visit>
const void* visit_below(Dwarf_Die& parent, const Visit& visit, int depth = 0) {
  const void* reached = parent.addr;
  find_child(parent, [&](Dwarf_Die& child) {
    if (child.addr <= reached) return true;
    const bool descends = visit(child, dwarf_tag(&child)) && depth < deepest_die;
    reached = descends ? visit_below(child, visit, depth + 1) : child.addr;
    return false;
  });
  return reached;
}

}  // namespace

void DebugInfo::RangeIndex::add(Dwarf_Die& die) {
  const Dwarf_Addr unit_base = split_ != nullptr ? split_->base : 0;
  Dwarf_Addr base = unit_base;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = split_ != nullptr ? start_of_ranges(*split_, die) : 0; budget_ > 0;
       --budget_) {
    next = dwarf_ranges(&die, next, &base, &start, &end);
    if (next <= 0) return;
    // When libdw finds a split unit's range list itself, its addresses lack the unit's base
    // address.
    if (base == 0) {
      base = unit_base;
      start += base;
      end += base;
    }
    // Linkers leave the code that they discard at address 0.
    if (start == 0 || end <= start) continue;
    entries_.push_back({{ImageAddress(start), ImageAddress(end)}, dwarf_dieoffset(&die)});
  }
}

void DebugInfo::RangeIndex::sort() {
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.range.start; });
  // Every unit with an instance of a template claims the one copy that the linker kept, which came
  // from the first of them.
  const auto repeats = std::ranges::unique(entries_, {}, &Entry::range);
  entries_.erase(repeats.begin(), repeats.end());
}

std::optional<Dwarf_Off> DebugInfo::RangeIndex::find(ImageAddress address) const {
  const auto after = std::ranges::upper_bound(entries_, address, {},
                                              [](const Entry& entry) { return entry.range.start; });
  if (after == entries_.begin() || !std::prev(after)->range.contains(address)) return std::nullopt;
  return std::prev(after)->die;
}

DebugInfo::DebugInfo(std::unique_ptr<DwarfHandle> dwarf, std::unique_ptr<DwarfHandle> supplement,
                     SplitUnits split_units)
    : supplement_(std::move(supplement)),
      dwarf_(std::move(dwarf)),
      split_units_(std::move(split_units)),
      units_(*dwarf_) {
  if (supplement_) dwarf_setalt(dwarf_->get(), supplement_->get());
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_->get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (die.addr != nullptr) units_.add(die);
  }
  units_.sort();
}

void DebugInfo::add_functions(Dwarf_Die& unit, RangeIndex& index) {
  visit_below(unit, [&](Dwarf_Die& die, int tag) {
    if (tag == DW_TAG_subprogram) index.add(die);
    return may_hold_functions(tag);
  });
}

void DebugInfo::add_inlined_calls(Dwarf_Die& scope, RangeIndex& index) {
  visit_below(scope, [&](Dwarf_Die& die, int tag) {
    if (tag == DW_TAG_inlined_subroutine) index.add(die);
    return tag == DW_TAG_lexical_block;
  });
}

std::optional<Dwarf_Die> DebugInfo::die_at(const DwarfHandle& dwarf, const RangeIndex& index,
                                           ImageAddress address) {
  const auto offset = index.find(address);
  Dwarf_Die die;
  if (!offset || dwarf_offdie(dwarf.get(), *offset, &die) == nullptr) return std::nullopt;
  return die;
}

std::vector<Dwarf_Die> DebugInfo::functions_at(Dwarf_Die& unit, ImageAddress address) {
  const SplitUnit* split = split_units_.find(*dwarf_, unit);
  Dwarf_Die root = split != nullptr ? split->die : unit;
  std::vector<Dwarf_Die> chain;
  while (chain.size() <= deepest_die) {
    Dwarf_Die& scope = chain.empty() ? root : chain.back();
    const RangeIndex& contents = contents_.get(scope.addr, [&] {
      RangeIndex index(*dwarf_, split);
      (chain.empty() ? add_functions : add_inlined_calls)(scope, index);
      index.sort();
      return index;
    });
    const auto inner = die_at(split != nullptr ? *split->dwarf : *dwarf_, contents, address);
    if (!inner) break;
    chain.push_back(*inner);
  }
  return chain;
}

std::vector<SourceLocation> DebugInfo::locations_at(ImageAddress address) {
  const auto found = die_at(*dwarf_, units_, address);
  if (!found) return {};
  Dwarf_Die unit = *found;

  std::vector<Dwarf_Die> chain = functions_at(unit, address);
  std::vector<SourceLocation> locations(std::max<size_t>(chain.size(), 1));
  const bool has_lines = lines_.admits(unit);
  for (size_t i = 0; i < chain.size(); ++i) {
    describe_function(chain[i], locations[i]);
    if (has_lines && i > 0) locate_call(chain[i], unit, locations[i - 1]);
  }
  if (has_lines) locate_address(address, unit, locations.back());
  if (chain.empty() && locations.back().line == 0) return {};
  // An inlined call that is nested too deeply gets no frame. It only gives its caller's line.
  if (locations.size() > deepest_die) locations.pop_back();
  return locations;
}

}  // namespace hotline
