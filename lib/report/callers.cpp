#include "report/callers.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "report/rows.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

// The frames that `is_wanted`, of those further out than a match, with the nearest first.
std::vector<Step> callers_among(std::span<const FrameId> outwards, const Profile& profile,
                                const std::function<bool(FrameId)>& is_wanted) {
  std::vector<Step> callers;
  bool waited = false;
  for (const FrameId frame : outwards) {
    if (is_marker(profile.frame(frame), markers::meanwhile)) {
      waited = true;
    } else if (is_wanted(frame)) {
      callers.push_back({frame, std::exchange(waited, false)});
    }
  }
  return callers;
}

}  // namespace

Callers find_callers(const Profile& profile, const CallersQuery& query) {
  std::vector<bool> matching;
  for (const Frame& frame : profile.frames()) matching.push_back(query.matches(frame));
  const auto matches = [&](FrameId id) -> bool { return matching[static_cast<size_t>(id)]; };
  const auto is_other = std::not_fn(matches);  // Recursion is no answer to who calls.
  const auto is_mine = [&](FrameId id) { return is_other(id) && profile.frame(id).mine; };
  const SameText same_text(profile);

  Callers callers;
  std::vector<WeightedPath> paths;
  for (const Profile::Entry& entry : profile.entries()) {
    std::vector<FrameId> outwards = profile.frames_of(entry.stack);
    std::ranges::reverse(outwards);
    const auto match = std::ranges::find_if(outwards, matches);
    if (match == outwards.end()) continue;

    const std::span<const FrameId> beyond(match + 1, outwards.end());
    std::vector<Step> steps = callers_among(beyond, profile, is_mine);
    if (steps.empty()) steps = callers_among(beyond, profile, is_other);
    steps.resize(std::min(steps.size(), query.max_depth));
    for (Step& step : steps) step.frame = same_text(step.frame);
    paths.push_back({std::move(steps), entry.cost.weight});
    callers.weight += entry.cost.weight;
  }
  callers.outline = outline_of(std::move(paths), query.min_share * callers.weight, query.max_depth);
  return callers;
}

std::string_view relation_text(const Step& caller) {
  return caller.waited ? "[meanwhile] under " : "from ";
}

std::string matches_text(const Profile& profile, const FrameTest& matches, const TextStyle& style) {
  constexpr size_t most_shown = 3;
  const Frame other = marker_frame(markers::filtered);
  std::vector<Row> rows = rows_by(
      profile, [&](const Frame& frame) { return matches(frame) ? function_of(frame) : other; });
  std::erase_if(rows, [&](const Row& row) { return row.frame == other; });
  sort_rows(rows, Measure::Total);
  std::string text;
  for (const Row& row : std::span(rows).first(std::min(rows.size(), most_shown))) {
    text += fmt::format("{:8}{}  {}", "", style.share(share_of(profile, row.total)),
                        style.frame(row.frame));
    if (row.meanwhile > 0) {
      text += fmt::format(", with {} {}", percent(share_of(profile, row.meanwhile)),
                          markers::meanwhile);
    }
    text += '\n';
  }
  if (rows.size() <= most_shown) return text;
  const std::string more = counted(static_cast<double>(rows.size() - most_shown), "more function");
  return text + fmt::format("{:16}and {}\n", "", more);
}

std::string callers_text(const Profile& profile, const Callers& callers, const TextStyle& style) {
  constexpr size_t deepest_indent = 24;  // Deeper levels get their number instead of more room.
  SourceLines sources(profile);
  std::string text = style.paint(Tone::Faint, " Share  Of all  Called from") + '\n';
  const Branch* above = nullptr;
  for (const Branch& branch : callers.outline) {
    const Frame& frame = profile.frame(branch.frame);
    if (branch.depth == 0) {
      text += fmt::format("{}  {}  {}{}\n", style.share(branch.total / callers.weight),
                          style.share(share_of(profile, branch.total)),
                          branch.waited ? relation_text(branch) : "", sources.quote(frame, style));
    } else {
      // A sole caller has the share of the row above, which is not repeated.
      const bool is_sole = above->depth < branch.depth && above->total == branch.total;
      const std::string share = is_sole ? "" : percent(branch.total / callers.weight) + ' ';
      text += fmt::format(
          "{:{}}{}{}\n", "", 16 + 2 * std::min(branch.depth, deepest_indent),
          branch.depth > deepest_indent ? fmt::format("{} ", branch.depth) : "",
          style.paint(Tone::Faint,
                      fmt::format("{}{}{}", share, relation_text(branch), frame_text(frame))));
    }
    above = &branch;
  }
  return text;
}

}  // namespace hotline
