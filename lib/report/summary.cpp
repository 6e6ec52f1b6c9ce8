#include "report/summary.h"

#include <algorithm>

#include <fmt/core.h>

#include "profile/operations/idle_threads.h"
#include "report/callers.h"
#include "report/heading.h"
#include "report/rows.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

// The user can change a line of their own, but only the call of a library's function.
Frame unit_of_change(const Frame& frame) { return frame.mine ? frame : function_of(frame); }

std::string hottest_rows_text(const Profile& profile, const TextStyle& style) {
  constexpr size_t most_frames = 5;
  constexpr double least_share = 0.03;
  constexpr double least_share_of_frame = 0.1;
  SourceLines sources(profile);
  std::vector<Row> rows = rows_by(profile, unit_of_change);
  rows.resize(std::min(rows.size(), most_frames));

  std::string text;
  for (const Row& row : rows) {
    if (!text.empty() && share_of(profile, row.own) < least_share) break;
    text += fmt::format("{}  {}\n", style.share(share_of(profile, row.own)),
                        sources.quote(row.frame, style));
    const auto is_row = [&row](const Frame& frame) {
      return frame.name == row.frame.name && frame_text(unit_of_change(frame)) == row.text;
    };
    const Callers callers = find_callers(
        profile, {.matches = is_row, .own_only = true, .min_share = least_share_of_frame});
    for (const Branch& caller : callers.outline) {
      text += fmt::format("{:>14} {}{}\n", percent(share_of(profile, caller.total)),
                          relation_text(caller), sources.quote(profile.frame(caller.frame), style));
    }
  }
  return text + legend_text(profile, style);
}

}  // namespace

std::string hottest_frames_text(const Profile& profile, const TextStyle& style) {
  const std::optional<Profile> rest = without_idle_threads(profile);
  return hottest_rows_text(rest ? *rest : profile, style);
}

}  // namespace hotline
