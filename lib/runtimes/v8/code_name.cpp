#include "runtimes/v8/code_name.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace hotline::v8 {
namespace {

// Node 20 says JS where older ones say LazyCompile or Function.
constexpr std::array<std::string_view, 6> code_kinds = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};

// The interpreter, Sparkplug, Maglev and TurboFan; newer V8s add ' for specialised code.
constexpr std::string_view tier_marks = "~^+*'";

constexpr std::array<std::string_view, 3> script_starts = {" /", " file://", " node:"};

std::optional<uint32_t> take_last_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto number = parse_integer<uint32_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

// A name may have spaces ("get size"), and so may a path.
size_t find_space_before_script(std::string_view text) {
  size_t first = std::string_view::npos;
  for (const std::string_view start : script_starts) first = std::min(first, text.find(start));
  return first != std::string_view::npos ? first : text.rfind(' ');
}

// ES modules go by their URL.
std::string path_of_script(std::string_view script) {
  if (!consume_prefix(script, "file://")) return std::string(script);
  std::string path(take_until(script, '%'));
  while (!script.empty()) {
    const std::string_view piece = take_until(script, '%');
    const auto byte = parse_integer<uint8_t>(piece.substr(0, 2), 16);
    path += byte ? static_cast<char>(*byte) : '%';
    path += piece.substr(byte ? std::min<size_t>(2, piece.size()) : 0);
  }
  return path;
}

}  // namespace

std::optional<ScriptFunction> parse_code_name(std::string_view text) {
  const auto consume = [&](std::string_view kind) { return consume_prefix(text, kind); };
  if (!std::ranges::any_of(code_kinds, consume)) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(tier_marks), text.size()));

  ScriptFunction function;
  const size_t space = find_space_before_script(text);
  std::string_view script = space != std::string_view::npos ? text.substr(space + 1) : "";
  if (const auto last = take_last_number(script)) {
    function.line = take_last_number(script).value_or(*last);  // Older V8s give no column.
    function.file = path_of_script(script);
    text = text.substr(0, space);
  }
  function.name = text.empty() ? "<anonymous>" : text;
  return function;
}

}  // namespace hotline::v8
