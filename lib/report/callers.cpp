#include "report/callers.h"

#include <algorithm>

#include <fmt/core.h>

#include "report/rows.h"
#include "report/source/source_lines.h"

namespace hotline {

Callers find_callers(const Profile& profile, const CallersQuery& query) {
  std::vector<bool> matching;
  for (const Frame& frame : profile.frames()) matching.push_back(query.matches(frame));
  const auto matches = [&](FrameId id) -> bool { return matching[static_cast<size_t>(id)]; };
  const auto is_mine = [&](FrameId id) { return profile.frame(id).mine; };
  const SameText same_text(profile);

  Callers callers;
  std::vector<WeightedPath> paths;
  for (const Profile::Entry& entry : profile.entries()) {
    std::vector<FrameId> outwards = profile.frames_of(entry.stack);
    std::ranges::reverse(outwards);
    const auto match = std::ranges::find_if(outwards, matches);
    if (match == outwards.end() || (query.own_only && match != outwards.begin())) continue;

    outwards.erase(outwards.begin(), match);
    std::erase_if(outwards, matches);  // Recursion is no answer to who calls.
    if (std::ranges::any_of(outwards, is_mine)) std::erase_if(outwards, std::not_fn(is_mine));
    outwards.resize(std::min(outwards.size(), query.max_depth));
    std::ranges::transform(outwards, outwards.begin(), std::cref(same_text));
    paths.push_back({std::move(outwards), entry.cost.weight});
    callers.weight += entry.cost.weight;
  }
  callers.outline = outline_of(std::move(paths), query.min_share * callers.weight, query.max_depth);
  return callers;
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
    text += fmt::format("{:8}{}  {}\n", "", style.share(share_of(profile, row.total)),
                        style.frame(row.frame));
  }
  if (rows.size() <= most_shown) return text;
  const std::string more = counted(static_cast<double>(rows.size() - most_shown), "more function");
  return text + fmt::format("{:16}and {}\n", "", more);
}

std::string callers_text(const Profile& profile, const Callers& callers, const TextStyle& style) {
  SourceLines sources(profile);
  std::string text = style.paint(Tone::Faint, " Share  Of all  Called from") + '\n';
  const Branch* above = nullptr;
  for (const Branch& branch : callers.outline) {
    const Frame& frame = profile.frame(branch.frame);
    if (branch.depth == 0) {
      text +=
          fmt::format("{}  {}  {}\n", style.share(branch.total / callers.weight),
                      style.share(share_of(profile, branch.total)), sources.quote(frame, style));
    } else {
      // A share is news only where the callers part ways.
      const bool is_sole = above->depth < branch.depth && above->total == branch.total;
      const std::string share = is_sole ? "" : percent(branch.total / callers.weight) + ' ';
      text += fmt::format("{:{}}{}\n", "", 16 + 2 * branch.depth,
                          style.paint(Tone::Faint, share + "from " + frame_text(frame)));
    }
    above = &branch;
  }
  return text;
}

}  // namespace hotline
