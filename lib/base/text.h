#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotline {

// Without ASCII white space at either end.
std::string_view trim(std::string_view text);

// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// Removes the text up to the first `separator`, and the separator, and returns that text.
std::string_view take_until(std::string_view& text, char separator);

// Removes the prefix or suffix if it is there, and says whether it was.
bool consume_prefix(std::string_view& text, std::string_view prefix);
bool consume_suffix(std::string_view& text, std::string_view suffix);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The last component of a path.
std::string_view file_name_of(std::string_view path);

// The number that is all of `text`, if it is one and fits.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value, base);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

// The same for a finite decimal number.
std::optional<double> parse_decimal(std::string_view text);

// Removes one character from the front of non-empty UTF-8 text. A byte that starts no valid
// character is removed alone, and yields nothing.
std::optional<char32_t> take_code_point(std::string_view& text);

void append_code_point(std::string& text, char32_t code_point);

// Valid UTF-8 that a terminal or an XML parser takes as text and nothing more: bad bytes, control
// characters and direction overrides become U+FFFD.
std::string printable(std::string_view text);

// 1234567 as "1,234,567".
std::string with_commas(uint64_t number);

}  // namespace hotline
