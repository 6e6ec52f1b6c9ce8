#include "code/native_names.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "code/demangler.h"

namespace hotline {
namespace {

// `<double, 3>` tells two functions apart. Eigen's lists of a thousand characters hide the name.
constexpr size_t longest_template_arguments = 32;

// What compilers append to a function's name for its parts and copies.
constexpr std::array<std::string_view, 14> clone_words = {"cold",         "part",
                                                          "isra",         "constprop",
                                                          "lto_priv",     "localalias",
                                                          "clone",        "_omp_fn",
                                                          "llvm",         "_omp_cpyfn",
                                                          "__uniq",       "specialized",
                                                          "omp_outlined", "omp_outlined_debug__"};

std::string_view without_clone_suffix(std::string_view symbol) {
  const size_t dot = symbol.find('.');
  if (dot == std::string_view::npos || symbol.starts_with('.')) return symbol;
  if (symbol.starts_with("_Z") && !contains(symbol, "$")) return symbol.substr(0, dot);
  const bool all_known = std::ranges::all_of(split(symbol.substr(dot + 1), '.'), [](auto word) {
    return std::ranges::all_of(word, is_digit) || std::ranges::count(clone_words, word) != 0;
  });
  return all_known ? symbol.substr(0, dot) : symbol;
}

// The length of the bracketed group that `text` starts with.
size_t group_length(std::string_view text, char open, char close) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == open) ++depth;
    if (text[i] == close && --depth == 0) return i + 1;
  }
  return text.size();
}

// The length of the symbol after "operator", whose brackets are part of the name.
size_t operator_length(std::string_view text) {
  if (text.starts_with("()") || text.starts_with("[]")) return 2;
  return std::min(text.find_first_not_of("<>=-*"), text.size());
}

// Drops what a C++ name has that its author did not write or would not say.
std::string tidied(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    size_t length = 1;
    if (consume_prefix(name, "(anonymous namespace)::")) continue;
    if (consume_prefix(name, "operator")) {
      length = operator_length(name);
      result.append("operator").append(name.substr(0, length));
    } else if (name.starts_with("[abi:")) {
      length = group_length(name, '[', ']');
    } else if (name.starts_with("{lambda")) {  // Its number is in symbols, but not in DWARF.
      length = group_length(name, '{', '}');
      result += "{lambda}";
    } else if (name.starts_with('(')) {  // The parameters of an enclosing function.
      name.remove_prefix(group_length(name, '(', ')'));
      length = name.starts_with(" const") ? std::string_view(" const").size() : 0;
    } else if (name.starts_with('<') && !result.empty()) {
      length = group_length(name, '<', '>');
      result += length <= longest_template_arguments ? name.substr(0, length) : "<...>";
    } else {
      result += name.front();
    }
    name.remove_prefix(length);
  }
  return result;
}

// A module procedure of gfortran, Intel Fortran or flang, as "module::procedure".
std::optional<std::string> fortran_name(std::string_view symbol) {
  struct Scheme {
    std::string_view prefix, separator, suffix;
  };
  for (const Scheme& scheme : {Scheme{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}}) {
    std::string_view rest = symbol;
    if (!consume_prefix(rest, scheme.prefix) || !consume_suffix(rest, scheme.suffix)) continue;
    const size_t separator = rest.find(scheme.separator);
    if (separator == 0 || separator == std::string_view::npos) continue;
    return fmt::format("{}::{}", rest.substr(0, separator),
                       rest.substr(separator + scheme.separator.size()));
  }
  return std::nullopt;
}

std::optional<std::string> decoded(std::string_view symbol) {
  const std::string_view base = without_clone_suffix(symbol);
  if (const auto name = demangled(base)) return tidied(*name);
  return fortran_name(base);
}

}  // namespace

std::string native_name(std::string_view symbol) {
  if (consume_suffix(symbol, "@plt")) return native_name(take_until(symbol, '@')) + "@plt";
  if (contains(symbol, " ")) return std::string(symbol);  // Free text from a JIT, not a symbol.
  if (!symbol.starts_with('@')) symbol = take_until(symbol, '@');
  return decoded(symbol).value_or(std::string(without_clone_suffix(symbol)));
}

std::string native_name(const SourceLocation& location) {
  if (auto name = decoded(location.linkage_name)) return *name;
  // GCC names the body of an OpenMP region by its symbol.
  if (auto name = decoded(location.name)) return *name;
  if (location.name.empty()) return native_name(location.linkage_name);
  const std::string_view name = without_clone_suffix(location.name);
  if (location.scope.empty() || name != location.name) return tidied(name);
  return tidied(fmt::format("{}::{}", location.scope, name));
}

std::string native_name(std::string_view symbol, const SourceLocation& location) {
  std::string name = native_name(symbol);
  // A main program, an external procedure, or one that another contains.
  const bool says_less = name == "MAIN__" || name == location.name + '_' ||
                         (name == location.name && !location.scope.empty());
  return says_less && !location.name.empty() ? native_name(location) : name;
}

}  // namespace hotline
