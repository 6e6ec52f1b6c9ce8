#include "flamegraph/flamegraph.h"

#include <fmt/core.h>

#include "flamegraph/graph.h"
#include "flamegraph/header.h"
#include "flamegraph/markup.h"
#include "flamegraph/page_data.h"
#include "flamegraph/picture.h"
#include "page_assets.h"

namespace hotline {
namespace {

constexpr std::string_view default_fonts =
    "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', 'DejaVu Sans', sans-serif";

std::string render_document(const Graph& graph, FlameGraphOptions options) {
  if (shows_memory(graph.after().metadata)) options.count_name = "MB";
  const Header header = make_header(graph, options);
  const Picture picture = draw_picture(graph, header, options);

  std::string svg = fmt::format(
      R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" class="hotline{}" width="{}" height="{}" )svg"
      R"svg(font-family="{}" font-size="{}" color="{}">
<title>{}</title>
<desc>{}</desc>
<style>{}</style>
<rect width="100%" height="100%" fill="{}"/>
)svg",
      options.width == 0 ? " fluid" : "", options.nominal_width(), picture.height,
      xml_attribute(options.font_family.empty() ? default_fonts : options.font_family),
      options.font_size, options.background.ink().hex(), xml_text(header.title),
      xml_text(options.notes), xml_character_data(page_style), options.background.hex());
  const std::string end =
      fmt::format("<script>{}</script>\n</svg>\n", xml_character_data(page_script));
  svg.reserve(svg.size() + picture.markup.size() + estimated_page_data_size(graph) + end.size());
  svg += picture.markup;
  append_page_data(svg, graph, header, options);
  svg += end;
  return svg;
}

}  // namespace

std::string render_flame_graph(const Profile& profile, const FlameGraphOptions& options) {
  return render_document(Graph(nullptr, profile, options), options);
}

std::string render_differential_flame_graph(const Profile& before, const Profile& after,
                                            const FlameGraphOptions& options) {
  return render_document(Graph(&before, after, options), options);
}

}  // namespace hotline
