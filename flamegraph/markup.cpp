#include "flamegraph/markup.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

using Escape = std::pair<char, std::string_view>;

std::string with_escapes(std::string_view text, std::initializer_list<Escape> escapes) {
  std::string result;
  result.reserve(text.size());
  for (const char c : text) {
    const Escape* const escape = std::ranges::find(escapes, c, &Escape::first);
    if (escape == escapes.end()) {
      result += c;
    } else {
      result += escape->second;
    }
  }
  return result;
}

}  // namespace

std::string xml_character_data(std::string_view text) {
  return with_escapes(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}});
}

std::string xml_text(std::string_view text) { return xml_character_data(printable(text)); }

std::string xml_attribute(std::string_view text) {
  return with_escapes(xml_text(text), {{'"', "&quot;"}});
}

std::string json_string(std::string_view text) {
  return '"' + with_escapes(xml_text(text), {{'"', R"(\")"}, {'\\', R"(\\)"}}) + '"';
}

std::string decimal_with_commas(double count) {
  std::string text = fmt::format("{:.2f}", count);
  for (size_t end = text.find('.'); end > 3 && end != std::string::npos; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace hotline
