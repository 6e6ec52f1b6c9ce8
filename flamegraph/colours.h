#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/ownership/category.h"

namespace hotline {

struct Colour {
  uint32_t rgb = 0;

  std::string hex() const;  // "#rrggbb"
  // The colour of text that is legible on this one.
  Colour ink() const;

  bool operator==(const Colour&) const = default;
};

// A row of the legend.
struct Swatch {
  std::string_view label;
  Colour colour;
};

// The user's code has warm colours and libraries have cool ones, which people with any common kind
// of colour blindness can tell apart. Within each group, the kinds of code differ in lightness.
inline constexpr std::array<Swatch, category_names.size()> categories = {{
    {category_names[0], {0xFFE09A}},
    {category_names[1], {0xFFAE52}},
    {category_names[2], {0xEE7B47}},
    {category_names[3], {0xC4E2FA}},
    {category_names[4], {0x86BFF2}},
    {category_names[5], {0x7F9CC0}},
    {category_names[6], {0xC9C4BA}},
    {category_names[7], {0x54507E}},
    {category_names[8], {0xE8E6E1}},
}};

// Ownership is by category. The others are flamegraph.pl's, and vary with a hash of the name.
enum class Palette : uint8_t {
  Ownership,
  Hot,
  Memory,
  Io,
  Wakeup,
  Chain,
  Java,
  JavaScript,
  Perl,
  Red,
  Green,
  Blue,
  Aqua,
  Yellow,
  Purple,
  Orange,
};

Result<Palette> parse_palette(std::string_view name);
// "#rrggbb", or one of flamegraph.pl's names.
Result<Colour> parse_background(std::string_view name);

// Another `seed` gives each name another of the palette's colours.
Colour colour_of(const Frame& frame, Palette palette, uint32_t seed = 0);

// A differential's colours, from gone through unchanged to new.
using ChangeScale = std::array<Colour, 21>;
ChangeScale change_scale(bool negate);
Colour colour_of_change(const ChangeScale& scale, double before, double after);

}  // namespace hotline
