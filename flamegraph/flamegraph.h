#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "flamegraph/colours.h"
#include "flamegraph/side_files.h"
#include "profile/profile.h"

namespace hotline {

// The width that a graph has where no window gives it one.
inline constexpr uint32_t default_graph_width = 1200;

// A graph of memory counts in MB.
inline constexpr double bytes_per_count = 1e6;

// Most of these are flamegraph.pl's flags. Lengths are in pixels.
struct FlameGraphOptions {
  std::string title;  // Empty: the recorded command, or the kind of graph.
  std::string subtitle;
  std::string notes;  // Kept in the file, not drawn.
  std::string count_name = "samples";
  std::string name_type;  // Goes before a frame's name in its tooltip.
  NameAttributes attributes;

  double factor = 1;  // Multiplies every count.
  double total = 0;   // If above the sum of the counts, what widths and shares are parts of.

  uint32_t width = 0;  // 0: that of the window.
  uint32_t row_height = 20;
  std::optional<double> min_share;  // Narrower boxes are left out; 1 is the whole width.
  std::string font_family;
  double font_size = 12;
  double font_width = 0.59;  // Of an average letter, in units of the font's size.
  Palette palette = Palette::Ownership;
  PaletteMap fixed_colours;  // These frames do not take their colour from the palette.
  Colour background{0xFFFFFF};

  bool reverse = false;      // Merge stacks from their leaves.
  bool inverted = false;     // The root is at the top.
  bool flame_chart = false;  // Stacks keep their order.
  bool negate = false;       // Swap the colours of growth and shrinkage.
  bool normalise = false;    // Scale a differential's first profile to the total of its second.
  bool folds = true;         // Draw each import and each compilation as one box.
  // If set, the frames for which it is false are left out of the stacks.
  std::function<bool(const Frame&)> shows;

  // Count a differential in milliseconds, and leave uncoloured what chance could have changed.
  bool compares_time = false;

  std::string_view unit() const { return compares_time ? "ms" : std::string_view(count_name); }
  uint32_t nominal_width() const { return width == 0 ? default_graph_width : width; }
};

// One self-contained SVG. It is a complete picture by itself; its script makes it interactive.
std::string render_flame_graph(const Profile& profile, const FlameGraphOptions& options = {});

// The same for a change. A box's width is the mean of its two counts, so that vanished stacks stay
// in view; its colour is the change relative to that width.
std::string render_differential_flame_graph(const Profile& before, const Profile& after,
                                            const FlameGraphOptions& options = {});

}  // namespace hotline
