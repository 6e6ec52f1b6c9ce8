#include "flamegraph/picture.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "base/text.h"
#include "flamegraph/layout.h"
#include "flamegraph/markup.h"

namespace hotline {
namespace {

constexpr double side_margin_percent = 1;
constexpr uint64_t bottom_margin = 12;
// As in flamegraph.pl: a tenth of a pixel.
constexpr double default_min_share = 0.1 / default_graph_width;
// A browser parses the picture before the script can replace it; more would hold up the page.
constexpr size_t default_box_limit = 10'000;
// A narrower box has no room for a label worth reading.
constexpr double min_label_letters = 3.4;

class Painter {
 public:
  Painter(const Graph& graph, const FlameGraphOptions& options)
      : graph_(graph), options_(options), scale_(change_scale(options.negate)) {}

  Picture paint(const Header& header) && {
    markup_ = "<g class=\"picture\" fill=\"currentColor\">\n";
    paint_header(header);
    paint_boxes();
    markup_ += "</g>\n";
    return {std::move(markup_), y_ + bottom_margin};
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(markup_), format, std::forward<Args>(args)...);
  }

  void paint_line(std::string_view content, double size, std::string_view weight = "normal") {
    if (content.empty()) return;
    y_ += std::lround(size * 1.7);
    write(R"(<text x="{}%" y="{}" font-size="{:.1f}" font-weight="{}">{}</text>)",
          side_margin_percent, y_, size, weight, content);
    markup_ += '\n';
  }

  void paint_header(const Header& header) {
    const double size = options_.font_size;
    paint_line(xml_text(header.title), size * 1.4, "bold");
    paint_line(xml_text(header.subtitle), size);
    paint_line(xml_text(header.facts), size);
    paint_line(xml_text(header.loss), size, "bold");
    std::string legend;
    for (const auto& [label, colour] : header.legend) {
      legend += fmt::format(R"(<tspan dx="{}" fill="{}">■</tspan> {})", legend.empty() ? 0 : size,
                            colour.hex(), label);
    }
    paint_line(legend, size);
    y_ += std::lround(size);
  }

  void paint_boxes() {
    std::vector<Box> boxes = lay_out(graph_, options_.min_share.value_or(default_min_share));
    if (boxes.empty()) return;
    if (!options_.min_share) keep_widest(boxes, default_box_limit);
    const uint64_t last_row = std::ranges::max(boxes, {}, &Box::depth).depth;
    for (const Box& box : boxes) {
      const uint64_t row = options_.inverted ? box.depth : last_row - box.depth;
      paint_box(box, y_ + row * options_.row_height);
    }
    y_ += (last_row + 1) * options_.row_height;
  }

  void paint_box(const Box& box, uint64_t top) {
    const double whole = graph_.full_width();
    const double share = box.counts.width() / whole;
    const double span = 100 - 2 * side_margin_percent;
    const std::string place = fmt::format(R"(x="{:.4f}%" y="{}" width="{:.4f}%" height="{}")",
                                          side_margin_percent + span * (box.left / whole), top,
                                          span * share, options_.row_height - 1);
    const std::string name = name_of(box);
    const Colour fill = fill_of(box);

    const std::string_view end = open_group(box, name);
    write(R"(<rect {} rx="2" fill="{}")", place, fill.hex());
    const double letter_width = options_.font_width * options_.font_size;
    if (share * options_.nominal_width() < min_label_letters * letter_width) {
      write("/>{}\n", end);
      return;
    }
    write(R"( stroke="{}" stroke-width=".6"/><svg {}><text x="4" y="{:.1f}" fill="{}">{}</text>)",
          options_.background.hex(), place,
          (options_.row_height - 1) / 2.0 + options_.font_size * 0.35, fill.ink().hex(), name);
    write("</svg>{}\n", end);
  }

  // Writes what goes before the box's shapes, and returns what goes after them.
  std::string_view open_group(const Box& box, std::string_view name) {
    const FrameAttributes& given =
        attributes_of(options_.attributes, box.depth == 0 ? "" : graph_.labels()[box.label()].text);
    markup_ += "<g";
    write_attribute("id", given.id);
    write_attribute("class", given.class_name);
    if (given.title.empty()) {
      write("><title>{} ({})</title>", name, figures_of(box));
    } else {
      write("><title>{}</title>", xml_text(given.title));
    }
    if (given.href.empty()) return "</g>";
    markup_ += "<a";
    write_attribute("href", given.href);
    write_attribute("target", given.target.empty() ? "_top" : given.target);
    markup_ += '>';
    return "</a></g>";
  }

  void write_attribute(std::string_view name, std::string_view value) {
    if (!value.empty()) write(R"( {}="{}")", name, xml_attribute(value));
  }

  std::string name_of(const Box& box) const {
    if (box.depth == 0) return "all";
    std::string_view text = graph_.labels()[box.label()].text;
    if (!consume_suffix(text, "_[j]")) consume_suffix(text, "_[k]");
    return xml_text(text);
  }

  Colour fill_of(const Box& box) const {
    if (graph_.before() != nullptr) {
      const auto [before, after] = box.counts;
      const auto& lengths = graph_.sample_lengths();
      return colour_of_change(scale_, before,
                              lengths && lengths->is_noise(before, after) ? before : after);
    }
    if (box.depth == 0) return categories[neutral_category].colour;
    return graph_.labels()[box.label()].colour(options_);
  }

  // The count and percentage, worded as flamegraph.pl does, since users' scripts search for that.
  std::string figures_of(const Box& box) const {
    const auto percent = [](double part, double whole) {
      return whole > 0 ? part / whole * 100 : 0;
    };
    const auto [before, after] = box.counts;
    std::string text = fmt::format("{} {}, {:.2f}%", decimal_with_commas(after),
                                   xml_text(options_.unit()), percent(after, graph_.whole().after));
    if (graph_.before() != nullptr) {
      text += fmt::format("; was {}, {:.2f}%", decimal_with_commas(before),
                          percent(before, graph_.whole().before));
    }
    return text;
  }

  const Graph& graph_;
  const FlameGraphOptions& options_;
  ChangeScale scale_;
  std::string markup_;
  uint64_t y_ = 0;  // The bottom of what has been painted.
};

}  // namespace

Picture draw_picture(const Graph& graph, const Header& header, const FlameGraphOptions& options) {
  return Painter(graph, options).paint(header);
}

}  // namespace hotline
