// Numba mangles in the manner of C++: _ZN, the parts of "module.qualified.name" with their lengths,
// ABI tags (the first is "v" and a serial number), E, and the argument types.

#include "runtimes/numba/symbol.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/text.h"
#include "runtimes/python_names.h"

namespace hotline {
namespace {

using Role = NumbaSymbol::Role;

constexpr std::string_view generated_module = "<dynamic>";

// Removes "5numba" from the front of `text`, and returns "numba".
std::optional<std::string_view> take_sized_name(std::string_view& text) {
  const size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
  const auto size = parse_integer<size_t>(text.substr(0, digits));
  if (!size || *size == 0 || *size > text.size() - digits) return std::nullopt;
  const std::string_view name = text.substr(digits, *size);
  text.remove_prefix(digits + *size);
  return name;
}

// The bytes that the "_c3_b6" at the front of `text` stands for, up to one character's worth.
std::string escaped_bytes(std::string_view text) {
  std::string bytes;
  while (bytes.size() < 4 && text.size() >= 3 && text[0] == '_') {
    const auto byte = parse_integer<uint8_t>(text.substr(1, 2), 16);
    if (!byte) break;
    bytes += static_cast<char>(*byte);
    text.remove_prefix(3);
  }
  return bytes;
}

// Numba escapes a byte as "_XX" but leaves "_" as it is, so "sum_2d" could be "sum-". Only what an
// identifier can hold is decoded: characters beyond ASCII, and the brackets of "<locals>".
std::string unescape_identifier(std::string_view text) {
  if (text.size() > 6 && text.starts_with("_3c") && text.ends_with("_3e")) {
    return '<' + std::string(text.substr(3, text.size() - 6)) + '>';
  }
  std::string name;
  while (!text.empty()) {
    const std::string bytes = escaped_bytes(text);
    std::string_view rest = bytes;
    const auto character = bytes.empty() ? std::nullopt : take_code_point(rest);
    if (character && *character >= 0x80) {
      append_code_point(name, *character);
      text.remove_prefix(3 * (bytes.size() - rest.size()));
    } else {
      name += text.front();
      text.remove_prefix(1);
    }
  }
  return name;
}

std::string join_with_dots(std::span<const std::string> parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ".") + part;
  return text;
}

// Nothing marks where the module ends, so this goes by convention: the name starts with the
// outermost function, or with the capitalised parts just before it.
size_t module_part_count(std::span<const std::string> parts) {
  size_t count = std::max<size_t>(std::ranges::find(parts, "<locals>") - parts.begin(), 2) - 1;
  while (count > 1 && is_named_like_class(parts[count - 1])) --count;
  return count;
}

// The type of `self` is mangled as instance.jitclass."Grid#7f3a<x:float64>".
std::string jitclass_name(std::string_view arguments) {
  if (!consume_prefix(arguments, "N8instance8jitclass")) return {};
  const std::string_view type = take_sized_name(arguments).value_or("");
  return unescape_identifier(type.substr(0, type.rfind("_23", type.find("_3c"))));
}

// Tells apart the functions that Numba writes itself, and takes the addresses out of their names.
void classify_generated(NumbaSymbol& symbol, std::string_view arguments) {
  const std::string_view name = symbol.name;
  if (name.starts_with("__numba_parfor_gufunc_")) {
    symbol.role = Role::ParallelBody;
    symbol.name = "<prange>";
  } else if (name.starts_with("__numba_array_expr_")) {
    symbol.role = Role::Glue;
    symbol.name = array_expression;
  } else if (name.starts_with("jit_wrapper_")) {  // Numba 0.56 has one around many built-ins.
    symbol.role = Role::Glue;
    symbol.name = "<wrapper>";
  } else if (name.starts_with("__numba_stencil_")) {
    symbol.role = Role::Adapter;
    symbol.name = "<stencil>";
  } else if (symbol.module != generated_module) {
    return;
  } else if (const auto owner = jitclass_name(arguments); name == "method" && !owner.empty()) {
    symbol.role = Role::Adapter;
    symbol.name = owner + ".<method>";
  } else if (name == "ctor" || name == "accessor" || name == "mutator") {
    symbol.role = Role::Glue;
  }
}

std::optional<NumbaSymbol> parse_mangled_function(std::string_view text) {
  if (!consume_prefix(text, "_ZN")) return std::nullopt;
  const bool is_wrapper = consume_prefix(text, "7cpython");
  std::vector<std::string> parts;
  while (const auto part = take_sized_name(text)) parts.push_back(unescape_identifier(*part));
  if (parts.size() < 2) return std::nullopt;

  NumbaSymbol symbol;
  if (consume_prefix(text, "B")) {
    std::string_view tag = take_sized_name(text).value_or("");
    const auto serial = consume_prefix(tag, "v") ? parse_integer<uint64_t>(tag) : std::nullopt;
    if (!serial) return std::nullopt;
    symbol.serial = *serial;
    while (consume_prefix(text, "B")) take_sized_name(text);
  } else if (parts.size() > 2 && parts.back() == "next" && contains(text, "_20generator_28")) {
    parts.pop_back();  // What resumes a generator is that generator's body, and has no tags.
  } else {
    return std::nullopt;
  }
  if (!consume_prefix(text, "E")) return std::nullopt;

  const size_t count = module_part_count(parts);
  symbol.module = join_with_dots(std::span(parts).first(count));
  symbol.name = join_with_dots(std::span(parts).subspan(count));
  classify_generated(symbol, text);
  if (is_wrapper) symbol = {Role::Glue, "cpython::" + symbol.name, symbol.module};
  return symbol;
}

std::optional<NumbaSymbol> parse_function_or_loop(std::string_view text) {
  const bool is_loop = consume_prefix(text, "__ufunc__.") || consume_prefix(text, "__gufunc__.");
  auto symbol = parse_mangled_function(text);
  if (symbol && is_loop) symbol->kernel = text;
  return symbol;
}

std::optional<NumbaSymbol> as_glue(std::string_view kind, std::string_view wrapped) {
  const auto symbol = parse_function_or_loop(wrapped);
  if (!symbol) return std::nullopt;
  return NumbaSymbol{Role::Glue, std::string(kind) + symbol->name, symbol->module};
}

// What follows the first dot names a type, often with an address in it.
std::optional<NumbaSymbol> parse_support_routine(std::string_view text) {
  constexpr std::string_view unwrap = "__excinfo_unwrap_args";  // A hash follows.
  if (text.starts_with(unwrap)) return NumbaSymbol{Role::Support, std::string(unwrap), "numba"};
  constexpr std::array prefixes{"NRT_", "nrt_", "_Dtor.", ".dtor.", ".numba_"};
  if (std::ranges::none_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); })) {
    return std::nullopt;
  }
  consume_prefix(text, ".");
  return NumbaSymbol{Role::Support, std::string(take_until(text, '.')), "numba"};
}

}  // namespace

std::optional<NumbaSymbol> parse_numba_symbol(std::string_view symbol) {
  if (consume_prefix(symbol, "cfunc.")) return as_glue("cfunc::", symbol);
  if (consume_prefix(symbol, "finalize_")) return as_glue("finalize::", symbol);
  if (consume_prefix(symbol, ".kernel.")) {  // Hands a loop to the thread pool.
    take_until(symbol, '_');
    return as_glue("parallel::", symbol);
  }
  if (auto function = parse_function_or_loop(symbol)) return function;
  return parse_support_routine(symbol);
}

}  // namespace hotline
