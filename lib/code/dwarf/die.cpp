#include "code/dwarf/die.h"

#include <dwarf.h>

#include <string_view>
#include <vector>

#include "base/text.h"

namespace hotline {
namespace {

// A concrete function refers to an abstract one, and that to a declaration.
constexpr int longest_reference_chain = 8;

Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int i = 0; i < longest_reference_chain; ++i) {
    Dwarf_Attribute attribute;
    if (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) == nullptr &&
        dwarf_attr(&die, DW_AT_specification, &attribute) == nullptr) {
      break;
    }
    Dwarf_Die next;
    if (dwarf_formref_die(&attribute, &next) == nullptr) break;
    die = next;
  }
  return die;
}

// Outermost first, without the unit. A DIE does not know its parent, but children lie in order.
std::vector<Dwarf_Die> ancestors_of(Dwarf_Die& die) {
  std::vector<Dwarf_Die> ancestors;
  Dwarf_Die parent;
  if (dwarf_diecu(&die, &parent, nullptr, nullptr) == nullptr) return {};
  while (ancestors.size() < deepest_die) {
    std::optional<Dwarf_Die> last_before;
    const auto reached = find_child(parent, [&](const Dwarf_Die& child) {
      if (child.addr < die.addr) last_before = child;
      return child.addr >= die.addr;
    });
    if (reached && reached->addr == die.addr) return ancestors;
    if (!last_before) break;
    parent = ancestors.emplace_back(*last_before);
  }
  return {};
}

bool has_scopes(Dwarf_Die& unit) {
  switch (dwarf_srclang(&unit)) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
      return true;
    default:
      return false;
  }
}

std::string scope_of(Dwarf_Die& function) {
  Dwarf_Die declaration = declaration_of(function);
  Dwarf_Die unit;
  if (dwarf_diecu(&declaration, &unit, nullptr, nullptr) == nullptr || !has_scopes(unit)) return {};
  std::string scope;
  bool in_function = false;
  for (Dwarf_Die& ancestor : ancestors_of(declaration)) {
    const int tag = dwarf_tag(&ancestor);
    std::string name = text_attribute(ancestor, DW_AT_name);
    const bool is_class = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    if (name.empty() && is_class && in_function) name = "{lambda}";
    in_function |= tag == DW_TAG_subprogram;
    if (!name.empty()) scope += scope.empty() ? name : "::" + name;
  }
  return scope;
}

// libdw prefixes the file's directory, but that may itself be relative to the compilation
// directory.
std::string source_path(const char* file, Dwarf_Die& unit) {
  if (file == nullptr) return {};
  std::string_view path = file;
  const std::string directory = text_attribute(unit, DW_AT_comp_dir);
  if (path.starts_with('/') || !directory.starts_with('/')) return file;
  consume_prefix(path, "./");
  return fmt::format("{}/{}", directory, path);
}

}  // namespace

std::string text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &number) != 0) return {};
  return number;
}

void describe_function(Dwarf_Die& function, SourceLocation& location) {
  location.name = text_attribute(function, DW_AT_name);
  location.linkage_name = text_attribute(function, DW_AT_linkage_name);
  if (location.linkage_name.empty()) {
    location.linkage_name = text_attribute(function, DW_AT_MIPS_linkage_name);
  }
  location.function_line =
      static_cast<uint32_t>(number_attribute(function, DW_AT_decl_line).value_or(0));
  // Finding the scope is slow, and needless if there is a mangled name, which includes it.
  if (!location.linkage_name.starts_with("_Z")) location.scope = scope_of(function);
}

void locate_call(Dwarf_Die& call, Dwarf_Die& unit, SourceLocation& location) {
  location.line = static_cast<uint32_t>(number_attribute(call, DW_AT_call_line).value_or(0));
  const auto index = number_attribute(call, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!index || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  location.file = source_path(dwarf_filesrc(files, *index, nullptr, nullptr), unit);
}

void locate_address(ImageAddress address, Dwarf_Die& unit, SourceLocation& location) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address.value());
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return;
  location.line = static_cast<uint32_t>(line);
  location.file = source_path(dwarf_linesrc(row, nullptr, nullptr), unit);
}

}  // namespace hotline
