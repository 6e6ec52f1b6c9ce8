#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/nowide/utf/utf.hpp>

namespace hotline {
namespace {

using Utf8 = boost::nowide::utf::utf_traits<char>;

constexpr char32_t replacement_character = 0xFFFD;

// Debian builds Abseil with a string_view of its own, which does not convert to the standard one.
absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
std::string_view from_absl(absl::string_view text) { return {text.data(), text.size()}; }

bool is_printable(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool changes_layout = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  const bool outside_xml = c == 0xFFFE || c == 0xFFFF;
  return !control && !changes_layout && !outside_xml;
}

}  // namespace

std::string_view trim(std::string_view text) {
  return from_absl(absl::StripAsciiWhitespace(to_absl(text)));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  if (text.empty()) return {text};  // Abseil yields no piece for a null view.
  std::vector<std::string_view> pieces;
  for (const absl::string_view piece : absl::StrSplit(to_absl(text), separator)) {
    pieces.push_back(from_absl(piece));
  }
  return pieces;
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool consume_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  auto next = text.begin();
  const char32_t code_point = Utf8::decode(next, text.end());
  const bool valid = boost::nowide::utf::is_valid_codepoint(code_point);
  text.remove_prefix(valid ? next - text.begin() : 1);
  return valid ? std::optional(code_point) : std::nullopt;
}

void append_code_point(std::string& text, char32_t code_point) {
  Utf8::encode(code_point, std::back_inserter(text));
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  std::string result;
  while (!text.empty()) {
    const std::optional<char32_t> c = take_code_point(text);
    append_code_point(result, c && is_printable(*c) ? *c : replacement_character);
  }
  return result;
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace hotline
