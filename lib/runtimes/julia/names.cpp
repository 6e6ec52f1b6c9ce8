#include "runtimes/julia/names.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace hotline::julia {
namespace {

constexpr std::array<std::string_view, 4> function_prefixes = {"julia_", "japi1_", "japi3_",
                                                               "jsys_"};
constexpr std::array<std::string_view, 4> wrapper_prefixes = {"jfptr_", "jlplt_", "jlcapi_", "j_"};

// How the system and package images spell what a linker might not take.
constexpr std::array<std::pair<std::string_view, char>, 18> symbol_escapes = {{
    {"NOT.", '!'},
    {"YY.", '#'},
    {"REM.", '%'},
    {"AND.", '&'},
    {"SQT.", '\''},
    {"MUL.", '*'},
    {"SUM.", '+'},
    {"SUB.", '-'},
    {"DOT.", '.'},
    {"DIV.", '/'},
    {"COL.", ':'},
    {"LT.", '<'},
    {"EQ.", '='},
    {"GT.", '>'},
    {"AT.", '@'},
    {"RDV.", '\\'},
    {"POW.", '^'},
    {"OR.", '|'},
}};

bool is_counter(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

// Removes `separator` and the digits after it from the end of `text`, if they are there.
bool consume_counter(std::string_view& text, char separator) {
  const size_t last = text.rfind(separator);
  if (last == std::string_view::npos || !is_counter(text.substr(last + 1))) return false;
  text = text.substr(0, last);
  return true;
}

std::string unescaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* const escape = std::ranges::find_if(
        symbol_escapes, [&](const auto& entry) { return text.starts_with(entry.first); });
    const bool found = escape != symbol_escapes.end();
    result += found ? escape->second : text.front();
    text.remove_prefix(found ? escape->first.size() : 1);
  }
  return result;
}

}  // namespace

std::optional<DecodedSymbol> decode_symbol(std::string_view symbol) {
  if (symbol.starts_with("tojlinvoke")) return DecodedSymbol{"tojlinvoke", true};
  // A macro's wrapper is "jfptr_@time_12", which ELF takes for a name and a version.
  if (symbol == "jfptr_") return DecodedSymbol{"jfptr_", true};
  const std::string_view whole = symbol;
  const auto consume = [&](std::string_view prefix) { return consume_prefix(symbol, prefix); };
  const bool has_wrapper_prefix = std::ranges::any_of(wrapper_prefixes, consume);
  if (!has_wrapper_prefix && !std::ranges::any_of(function_prefixes, consume)) return std::nullopt;
  // Wrappers keep their prefix, so that --internals tells them from what they wrap.
  if (has_wrapper_prefix) symbol = whole;

  // An image has a numbered copy for each kind of processor, and a trampoline that picks one.
  const bool is_trampoline = consume_suffix(symbol, ".autoinit_trampoline");
  consume_counter(symbol, '.');
  consume_counter(symbol, 'u');  // Tells apart the copies of one function.
  if (!consume_counter(symbol, '_') || symbol.empty()) return std::nullopt;
  return DecodedSymbol{unescaped(symbol), has_wrapper_prefix || is_trampoline};
}

FunctionName function_name(std::string_view name) {
  consume_suffix(name, ";");  // Marks an inlined function.
  if (!name.starts_with('#')) return {std::string(name)};

  // What is left without counters is the function itself, or those that enclose a closure.
  std::string text;
  for (const std::string_view part : split(name, '#')) {
    // Before Julia 1.12, the closure that Threads.@threads makes has a name of the macro's choice.
    if (part == "threadsfor_fun") return {std::string(anonymous)};
    if (!part.empty() && !is_counter(part)) text.append(text.empty() ? "" : ".").append(part);
  }
  if (text.empty()) return {std::string(anonymous)};
  const bool is_numbered = consume_counter(name, '#');
  if (is_numbered && name.ends_with('#')) return {text.append(".").append(anonymous)};
  return {text, is_numbered};
}

}  // namespace hotline::julia
