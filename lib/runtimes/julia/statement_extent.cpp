#include "runtimes/julia/statement_extent.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <vector>

#include "base/text.h"

namespace hotline::julia {
namespace {

size_t indent_of(std::string_view text) { return text.find_first_not_of(" \t"); }

bool is_blank(std::string_view code) { return code.empty() || code.starts_with('#'); }

// Whether a line that is indented like a statement's first still belongs to it.
bool continues_block(std::string_view code) {
  constexpr auto words =
      std::to_array<std::string_view>({"else", "elseif", "catch", "finally", "end"});
  const std::string_view word = code.substr(0, code.find_first_of(" \t;#"));
  return std::ranges::count(words, word) > 0 || code.starts_with(')') || code.starts_with(']');
}

}  // namespace

// Indentation stands in for a parser. Where it misleads, the statement ends too early, and the
// answer is a safe "no".
bool is_line_of_statement(std::string_view source, uint32_t first_line, uint32_t line) {
  if (line <= first_line) return line == first_line;
  for (uint32_t number = 1; number < first_line && !source.empty(); ++number) {
    take_until(source, '\n');
  }
  const std::string_view first = take_until(source, '\n');
  bool has_macro = contains(first, "@");
  bool has_ended = false;
  for (uint32_t number = first_line; number < line; ++number) {
    if (source.empty()) return false;
    const std::string_view text = take_until(source, '\n');
    const std::string_view code = trim(text);
    if (is_blank(code) && number + 1 == line) return false;
    if (is_blank(code)) continue;
    has_macro = has_macro || contains(code, "@");
    has_ended = has_ended || (indent_of(text) <= indent_of(first) && !continues_block(code));
  }
  return !has_macro || !has_ended;
}

bool starts_macro_statement(std::string_view source, uint32_t line) {
  const std::vector<std::string_view> lines = split(source, '\n');
  if (line == 0 || line > lines.size() || !contains(lines[line - 1], "@")) return false;
  const auto above = std::span(lines).first(line - 1) | std::views::reverse;
  const auto opener = std::ranges::find_if(above, [&](std::string_view text) {
    return !is_blank(trim(text)) && indent_of(text) < indent_of(lines[line - 1]);
  });
  return opener == above.end() || trim(*opener).starts_with("module ");
}

}  // namespace hotline::julia
