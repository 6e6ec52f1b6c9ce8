#include "flamegraph/side_files.h"

#include <optional>
#include <set>

#include <fmt/format.h>

#include "base/text.h"

namespace hotline {
namespace {

std::optional<Colour> parse_rgb(std::string_view text) {
  if (!consume_prefix(text, "rgb(") || !consume_suffix(text, ")")) return std::nullopt;
  Colour colour;
  for (int count = 0; count < 3; ++count) {
    const auto value = parse_integer<uint32_t>(trim(take_until(text, ',')));
    if (!value || *value > 0xFF) return std::nullopt;
    colour.rgb = colour.rgb << 8 | *value;
  }
  return colour;
}

// Whether the address is relative, or of a kind that only opens a page or a file.
bool is_plain_link(std::string_view address) {
  const size_t end = address.find_first_of(":/?#");
  if (end == std::string_view::npos || address[end] != ':') return true;
  const std::string_view scheme = address.substr(0, end);
  return scheme == "http" || scheme == "https" || scheme == "file";
}

// Null for an attribute that is not taken.
std::string* field_for(FrameAttributes& attributes, std::string_view key, std::string_view value) {
  if (key == "title") return &attributes.title;
  if (key == "href" && is_plain_link(value)) return &attributes.href;
  if (key == "target") return &attributes.target;
  if (key == "id") return &attributes.id;
  return key == "class" ? &attributes.class_name : nullptr;
}

}  // namespace

PaletteMap parse_palette_map(std::string_view text) {
  PaletteMap colours;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    const size_t arrow = line.rfind("->");  // A C++ name may hold one too.
    if (arrow == std::string_view::npos) continue;
    if (const auto colour = parse_rgb(trim(line.substr(arrow + 2)))) {
      colours.emplace(line.substr(0, arrow), *colour);
    }
  }
  return colours;
}

std::string palette_map_text(const PaletteMap& colours) {
  std::string text;
  for (const auto& [frame, colour] : colours) {
    text += fmt::format("{}->rgb({},{},{})\n", frame, colour.rgb >> 16, colour.rgb >> 8 & 0xFF,
                        colour.rgb & 0xFF);
  }
  return text;
}

Result<NameAttributes> parse_name_attributes(std::string_view text, std::vector<Advice>& advice) {
  NameAttributes all;
  std::set<std::string> left_out;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    consume_suffix(line, "\r");
    if (line.empty()) continue;
    FrameAttributes& attributes = all[printable(take_until(line, '\t'))];
    if (line.empty()) return failure("line {} has no tab with an attribute after it", number);
    while (!line.empty()) {
      std::string_view value = take_until(line, '\t');
      const std::string_view key = take_until(value, '=');
      if (std::string* const field = field_for(attributes, key, value)) {
        *field = value;
      } else {
        left_out.insert(printable(key));
      }
    }
  }
  if (!left_out.empty()) {
    advice.push_back({fmt::format("--nameattr: left out {}", fmt::join(left_out, ", ")),
                      "A graph takes title, target, id, class, and an href to a page or a file."});
  }
  return all;
}

const FrameAttributes& attributes_of(const NameAttributes& all, std::string_view frame) {
  static const FrameAttributes none;
  const auto found = all.find(frame);
  return found == all.end() ? none : found->second;
}

}  // namespace hotline
