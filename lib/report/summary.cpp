#include "report/summary.h"

#include <algorithm>

#include <fmt/core.h>

#include "profile/operations/idle_threads.h"
#include "report/findings/explanation.h"
#include "report/findings/explanation_text.h"
#include "report/heading.h"
#include "report/rows.h"
#include "report/source/own_lines.h"

namespace hotline {
namespace {

constexpr size_t most_findings = 3;
constexpr size_t most_summary_rows = 5;

size_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

// For a run in which little of the code is the user's.
std::string hottest_functions_text(const Profile& profile, size_t limit, const TextStyle& style) {
  const std::vector<Row> rows = rows_by(profile, Grouping::Function);
  std::string text;
  for (const Row& row : std::span(rows).first(std::min(rows.size(), limit))) {
    if (!text.empty() && share_of(profile, row.own) < 0.03) break;
    text +=
        fmt::format("{}  {}\n", style.share(share_of(profile, row.own)), style.frame(row.frame));
  }
  return text;
}

std::string summary_of(const Profile& profile, size_t most_lines, const TextStyle& style) {
  const Explanation explanation = explain(profile);
  std::string end;
  for (const Finding& finding : std::span(explanation.findings)
                                    .first(std::min(explanation.findings.size(), most_findings))) {
    end += (end.empty() ? "\n" : "") + brief_finding_text(profile, finding, style);
  }
  const std::string start = fmt::format("  {}\n\n", activities_text(explanation));

  double own_weight = 0;
  for (const OwnLine& line : own_lines_of(profile)) own_weight += line.weight;
  const auto rows_text =
      share_of(profile, own_weight) > 0.1 ? own_lines_text : hottest_functions_text;
  std::string text;
  for (size_t limit = most_summary_rows; limit > 0; --limit) {
    const std::string rows = rows_text(profile, limit, style);
    text = fmt::format("{}{}{}{}", start, rows, end, legend_text(profile, rows, style));
    if (count_lines(text) <= most_lines) break;
  }
  return text;
}

}  // namespace

std::string summary_text(const Profile& profile, size_t most_lines, const TextStyle& style) {
  if (profile.total().weight == 0) return {};
  const std::optional<Profile> rest = without_idle_threads(profile);
  return summary_of(rest ? *rest : profile, most_lines, style);
}

}  // namespace hotline
