#pragma once

#include <optional>
#include <string>

#include <elfutils/libdw.h>

#include "code/code_image.h"

namespace hotline {

// Deeper than any real nest of scopes and inlined calls. It bounds recursion on damaged DWARF.
inline constexpr int deepest_die = 256;

// The first child for which `predicate` holds.
template <class Predicate>
std::optional<Dwarf_Die> find_child(Dwarf_Die& parent, const Predicate& predicate) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (predicate(child)) return child;
  }
  return std::nullopt;
}

// An attribute of a DIE, or of the declaration that it completes.
std::string text_attribute(Dwarf_Die& die, unsigned name);
std::optional<Dwarf_Word> number_attribute(Dwarf_Die& die, unsigned name);

// Sets the names, the scope and the first line from a subprogram or an inlined call.
void describe_function(Dwarf_Die& function, SourceLocation& location);

// Sets the file and the line to those of an inlined call.
void locate_call(Dwarf_Die& call, Dwarf_Die& unit, SourceLocation& location);

// Sets the file and the line from the unit's line table.
void locate_address(ImageAddress address, Dwarf_Die& unit, SourceLocation& location);

}  // namespace hotline
