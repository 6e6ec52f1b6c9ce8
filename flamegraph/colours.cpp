#include "flamegraph/colours.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

// A palette's colours lie between `from` and `to`.
struct NamedPalette {
  std::string_view name;
  Colour from;
  Colour to;
};

// In the order of Palette. One without a range of colours picks among the other palettes.
constexpr std::array<NamedPalette, 16> palettes = {{
    {"mine"},
    {"hot", {0xF2643C}, {0xFFD84A}},
    {"mem", {0x3FBF5A}, {0xA8EE7A}},
    {"io", {0x8C8CE8}, {0xC4C4FA}},
    {"wakeup", {0x4FC1C9}, {0xA0ECEC}},
    {"chain", {0x7FA2F0}, {0xA0ECEC}},
    {"java"},
    {"js"},
    {"perl"},
    {"red", {0xEE6A62}, {0xFFA39A}},
    {"green", {0x52C45E}, {0x9CEE96}},
    {"blue", {0x7FA2F0}, {0xB4CCFF}},
    {"aqua", {0x4FC1C9}, {0xA0ECEC}},
    {"yellow", {0xCFC542}, {0xF4EC7A}},
    {"purple", {0xC77FDB}, {0xE8B4F4}},
    {"orange", {0xE8902E}, {0xFFBE66}},
}};
static_assert(palettes.size() == static_cast<size_t>(Palette::Orange) + 1);

constexpr std::array<Swatch, 6> backgrounds = {{
    {"white", {0xFFFFFF}},
    {"yellow", {0xFBFAE0}},
    {"blue", {0xEDEFFF}},
    {"green", {0xEAF6EA}},
    {"grey", {0xF0F0F0}},
    {"gray", {0xF0F0F0}},
}};

double channel(Colour colour, int shift) { return colour.rgb >> shift & 0xFF; }

Colour blend(Colour from, Colour to, double share) {
  Colour result;
  for (const int shift : {16, 8, 0}) {
    const double value = std::lerp(channel(from, shift), channel(to, shift), share);
    result.rgb |= static_cast<uint32_t>(std::lround(value)) << shift;
  }
  return result;
}

// An FNV-1a hash, scaled to between 0 and 1, so that a name has the same colour in every run.
double name_hash(std::string_view name, uint32_t seed) {
  uint32_t hash = 2166136261U ^ seed;
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619U;
  return (hash % 256) / 255.0;
}

// The palettes of languages tell the language's own code from C++, other native code and the
// kernel.
Palette hue_of(const Frame& frame, Palette language) {
  if (frame.kind == FrameKind::Kernel) return Palette::Orange;
  if (frame.name.ends_with("_[i]")) return Palette::Aqua;
  const bool is_script = language == Palette::Perl
                             ? contains(frame.name, "Perl") || contains(frame.name, ".pl")
                             : contains(frame.name, "/") || contains(frame.name, ".js");
  if (is_script || frame.kind == FrameKind::Jit) return Palette::Green;
  return contains(frame.name, "::") ? Palette::Yellow : Palette::Red;
}

}  // namespace

std::string Colour::hex() const { return fmt::format("#{:06x}", rgb); }

Colour Colour::ink() const {
  const double luma =
      0.3 * channel(*this, 16) + 0.59 * channel(*this, 8) + 0.11 * channel(*this, 0);
  return luma < 120 ? Colour{0xFFFFFF} : Colour{0x1B1F27};
}

Result<Palette> parse_palette(std::string_view name) {
  const auto* const found = std::ranges::find(palettes, name, &NamedPalette::name);
  if (found != palettes.end()) return static_cast<Palette>(found - palettes.begin());
  std::string names;
  for (const NamedPalette& each : palettes) names += fmt::format(" {}", each.name);
  return failure("unknown palette '{}'", name).with_fix(fmt::format("Choose one of:{}.", names));
}

Result<Colour> parse_background(std::string_view name) {
  const auto* const found = std::ranges::find(backgrounds, name, &Swatch::label);
  if (found != backgrounds.end()) return found->colour;
  if (name.size() == 7 && name.starts_with('#')) {
    if (const auto rgb = parse_integer<uint32_t>(name.substr(1), 16)) return Colour{*rgb};
  }
  return failure("unknown colour '{}'", name)
      .with_fix("Choose white, yellow, blue, green or grey, or write #rrggbb.");
}

Colour colour_of(const Frame& frame, Palette palette, uint32_t seed) {
  if (palette == Palette::Ownership) return categories[category_of(frame)].colour;
  if (palette == Palette::Java || palette == Palette::JavaScript || palette == Palette::Perl) {
    palette = hue_of(frame, palette);
  }
  const NamedPalette& range = palettes[static_cast<size_t>(palette)];
  return blend(range.from, range.to, name_hash(frame.name, seed));
}

ChangeScale change_scale(bool negate) {
  constexpr Colour shrunk{0x5A9BE0};
  constexpr Colour grown{0xF0684A};
  ChangeScale scale;
  for (size_t step = 0; step < scale.size(); ++step) {
    const double change = 2.0 * static_cast<double>(step) / (scale.size() - 1) - 1;
    scale[step] = blend(categories[neutral_category].colour,
                        (change < 0) == negate ? grown : shrunk, std::sqrt(std::abs(change)));
  }
  return scale;
}

Colour colour_of_change(const ChangeScale& scale, double before, double after) {
  const double place = before + after > 0 ? after / (before + after) : 0.5;
  return scale[std::lround(place * static_cast<double>(scale.size() - 1))];
}

}  // namespace hotline
