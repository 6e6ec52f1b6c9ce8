#include "base/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace hotline {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

// The lowest code point that needs 1, 2, 3 and 4 bytes of UTF-8.
constexpr std::array<char32_t, 4> lowest_of_length = {0, 0x80, 0x800, 0x10000};

bool is_inert(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool changes_layout = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  const bool outside_xml = c == 0xFFFE || c == 0xFFFF;
  return !control && !changes_layout && !outside_xml;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view white_space = " \t\r\n\f\v";
  const size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces(std::ranges::count(text, separator) + 1);
  for (std::string_view& piece : pieces) piece = take_until(text, separator);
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
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;

  const size_t following = std::countl_one(lead) - 1;
  if (following == 0 || following > 3 || following > text.size()) return std::nullopt;
  char32_t value = lead & (0x3FU >> following);
  for (const char byte : text.substr(0, following)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    value = value << 6 | (byte & 0x3F);
  }
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < lowest_of_length[following] || value > 0x10FFFF || surrogate) return std::nullopt;
  text.remove_prefix(following);
  return value;
}

void append_code_point(std::string& text, char32_t code_point) {
  constexpr std::array<uint8_t, 4> lead_bits = {0x00, 0xC0, 0xE0, 0xF0};
  size_t following = 3;
  while (code_point < lowest_of_length[following]) --following;
  text += static_cast<char>(lead_bits[following] | code_point >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code_point >> (6 * following) & 0x3F));
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  std::string result;
  while (!text.empty()) {
    const std::optional<char32_t> c = take_code_point(text);
    append_code_point(result, c && is_inert(*c) ? *c : replacement_character);
  }
  return result;
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace hotline
