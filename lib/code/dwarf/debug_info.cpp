#include "code/dwarf/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "code/dwarf/die.h"

namespace hotline {
namespace {

// Besides namespaces and modules: Fortran nests procedures, and GCC puts a lambda in its class, in
// its function.
bool may_hold_functions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
         tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

// The call inlined directly into `scope` that `address` is in, looking through blocks.
std::optional<Dwarf_Die> inlined_call_at(Dwarf_Die& scope, ImageAddress address, int depth) {
  std::optional<Dwarf_Die> call;
  find_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine) {
      if (dwarf_haspc(&child, address.value()) == 1) call = child;
    } else if (tag == DW_TAG_lexical_block && depth < deepest_die) {
      call = inlined_call_at(child, address, depth + 1);  // GCC gives some blocks no ranges.
    }
    return call.has_value();
  });
  return call;
}

}  // namespace

void DebugInfo::RangeIndex::add(Dwarf_Die& die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // Linkers leave the code that they discard at address 0.
    if (start == 0 || end <= start) continue;
    entries_.push_back({{ImageAddress(start), ImageAddress(end)}, dwarf_dieoffset(&die)});
  }
}

void DebugInfo::RangeIndex::sort() {
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.range.start; });
  // Units that hold the same template instance all claim the copy that the linker kept: the first.
  const auto repeats = std::ranges::unique(entries_, {}, &Entry::range);
  entries_.erase(repeats.begin(), repeats.end());
}

std::optional<Dwarf_Off> DebugInfo::RangeIndex::find(ImageAddress address) const {
  const auto after = std::ranges::upper_bound(entries_, address, {},
                                              [](const Entry& entry) { return entry.range.start; });
  if (after == entries_.begin() || !std::prev(after)->range.contains(address)) return std::nullopt;
  return std::prev(after)->die;
}

DebugInfo::DebugInfo(std::unique_ptr<DwarfHandle> dwarf, std::unique_ptr<DwarfHandle> supplement)
    : supplement_(std::move(supplement)), dwarf_(std::move(dwarf)) {
  if (supplement_) dwarf_setalt(dwarf_->get(), supplement_->get());
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_->get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (die.addr != nullptr) units_.add(die);
  }
  units_.sort();
}

void DebugInfo::add_functions(Dwarf_Die& parent, RangeIndex& index, int depth) {
  find_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) index.add(child);
    if (may_hold_functions(tag) && depth < deepest_die) add_functions(child, index, depth + 1);
    return false;
  });
}

std::vector<Dwarf_Die> DebugInfo::functions_at(Dwarf_Die& unit, ImageAddress address) {
  const auto [known, is_new] = functions_by_unit_.try_emplace(dwarf_dieoffset(&unit));
  RangeIndex& functions = known->second;
  if (is_new) {
    add_functions(unit, functions, 0);
    functions.sort();
  }
  const auto offset = functions.find(address);
  Dwarf_Die outermost;
  if (!offset || dwarf_offdie(dwarf_->get(), *offset, &outermost) == nullptr) return {};

  std::vector<Dwarf_Die> chain{outermost};
  while (chain.size() < deepest_die) {
    const auto call = inlined_call_at(chain.back(), address, 0);
    if (!call) break;
    chain.push_back(*call);
  }
  return chain;
}

std::vector<SourceLocation> DebugInfo::locations_at(ImageAddress address) {
  const auto offset = units_.find(address);
  Dwarf_Die unit;
  if (!offset || dwarf_offdie(dwarf_->get(), *offset, &unit) == nullptr) return {};

  std::vector<Dwarf_Die> chain = functions_at(unit, address);
  std::vector<SourceLocation> locations(std::max<size_t>(chain.size(), 1));
  for (size_t i = 0; i < chain.size(); ++i) {
    describe_function(chain[i], locations[i]);
    if (i > 0) locate_call(chain[i], unit, locations[i - 1]);
  }
  locate_address(address, unit, locations.back());
  if (chain.empty() && locations.back().line == 0) return {};
  return locations;
}

}  // namespace hotline
