#include "flamegraph/html/report_page.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "flamegraph/html/report_data.h"
#include "flamegraph/markup.h"
#include "flamegraph/page_data.h"
#include "flamegraph/picture.h"
#include "page_assets.h"
#include "profile/formats/gzip.h"
#include "profile/operations/idle_threads.h"
#include "report/findings/explanation.h"
#include "report/source/own_lines.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

// The browser enforces that the page loads nothing, whatever a profile holds.
constexpr std::string_view content_policy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

std::string heaviest_lines_html(const Profile& profile) {
  constexpr size_t lines_shown = 6;
  const std::vector<OwnLine> lines = own_lines_of(profile);
  if (lines.empty()) return {};
  SourceLines sources(profile);
  std::string html = "<h2>Your heaviest lines</h2><pre>";
  for (const OwnLine& line : std::span(lines).first(std::min(lines.size(), lines_shown))) {
    const Frame& frame = profile.frame(line.frame);
    // Only what was recorded is quoted: --no-source must hold.
    const std::string text =
        sources.is_recorded(frame.file) ? sources.quote(frame, {}) : frame_text(frame);
    html +=
        xml_text(fmt::format("{:>6}  {}", percent(share_of(profile, line.weight)), text)) + '\n';
  }
  return html + "</pre>";
}

// What a reader sees where scripts do not run, as in the preview of a mail.
std::string page_without_script(const Profile& profile, const Explanation& explanation,
                                const Graph& graph, const Header& header,
                                FlameGraphOptions options) {
  std::string html = fmt::format("<h1>{}</h1><p>{}</p><p>{}</p>\n", xml_text(header.title),
                                 xml_text(header.facts), xml_text(header.loss));
  for (const Finding& finding : explanation.findings) {
    html += fmt::format("<p><b>{}</b> {} {}</p>\n", xml_text(percent(finding.share)),
                        xml_text(finding.text), xml_text(finding.advice));
  }
  html += heaviest_lines_html(profile);
  options.min_share = 0.005;  // This keeps the file small.
  const Picture picture = draw_picture(graph, {.legend = header.legend}, options);
  return html + fmt::format(R"(<svg width="100%" height="{}" font-size="12">{}</svg>)"
                            "<p>With JavaScript, this page also has a timeline and the source.</p>",
                            picture.height, picture.markup);
}

}  // namespace

std::string render_report_page(const Profile& profile, const Filter& filter) {
  FlameGraphOptions options;
  if (filter.removes_frames()) {
    options.shows = [&filter](const Frame& frame) {
      return frame.kind == FrameKind::Root || is_marker(frame, markers::meanwhile) ||
             filter.keeps(frame);
    };
  }
  // The script gets the sleep of idle threads too, as a thread can be idle in one span only.
  const Graph all(nullptr, profile, options);
  const std::optional<Profile> rest = without_idle_threads(profile);
  const std::optional<Graph> graph_of_rest =
      rest ? std::make_optional<Graph>(nullptr, *rest, options) : std::nullopt;
  const Graph& graph = graph_of_rest ? *graph_of_rest : all;
  const Header header = make_header(graph, options);
  const Explanation explanation = explain(graph.after());

  std::string data = "<data>";
  append_page_data(data, all, header, options);
  append_report_data(data, all, graph.after(), explanation);
  data += "</data>";

  return fmt::format(
      R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{}">
<link rel="icon" href="data:,">
<title>{} · Hotline</title>
<style>{}</style>
<body class="hotline">
<div class="report still">{}</div>
<script type="application/gzip;base64" id="data">{}</script>
<script>{}</script>
</html>
)html",
      content_policy, xml_text(header.title), report_style,
      page_without_script(graph.after(), explanation, graph, header, options),
      absl::Base64Escape(gzip(data)), report_script);
}

}  // namespace hotline
