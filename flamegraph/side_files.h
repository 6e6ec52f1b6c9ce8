#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "flamegraph/colours.h"

// The two files in which flamegraph.pl keeps something for each frame, by the frame's text.
namespace hotline {

// For --cp. A line is "main->rgb(230,100,40)"; any other is passed over.
using PaletteMap = std::map<std::string, Colour, std::less<>>;
PaletteMap parse_palette_map(std::string_view text);
std::string palette_map_text(const PaletteMap& colours);

// For --nameattr. A line is a frame and then ATTRIBUTE=VALUE pairs, with tabs between them.
struct FrameAttributes {
  std::string title;
  std::string href;
  std::string target;
  std::string id;
  std::string class_name;
};
using NameAttributes = std::map<std::string, FrameAttributes, std::less<>>;
// What could run a script is left out, and `advice` says so.
Result<NameAttributes> parse_name_attributes(std::string_view text, std::vector<Advice>& advice);
// All are empty for a frame that is not listed.
const FrameAttributes& attributes_of(const NameAttributes& all, std::string_view frame);

}  // namespace hotline
