#include "report/tree.h"

#include <algorithm>

#include <fmt/core.h>

#include "report/outline.h"

namespace hotline {
namespace {

// The lines that join a branch to its caller. `open` tells for each level above it whether more
// siblings follow there.
std::string guides_for(const Branch& branch, const std::vector<bool>& open) {
  constexpr size_t widest = 80;  // Deeper levels get their number instead of more room.
  if (branch.depth == 0) return {};
  std::string guides;
  for (size_t level = 1; level < std::min(branch.depth, widest); ++level) {
    guides += open[level] ? "│ " : "  ";
  }
  if (branch.depth > widest) return guides + fmt::format("{} ", branch.depth);
  return guides + (branch.is_last ? "└ " : "├ ");
}

}  // namespace

std::string tree_text(const Profile& profile, const TreeOptions& options, const TextStyle& style) {
  const SameText same_text(profile);
  std::vector<WeightedPath> paths;
  for (const Profile::Entry& entry : profile.entries()) {
    WeightedPath& path = paths.emplace_back(WeightedPath{.weight = entry.cost.weight});
    for (const FrameId frame : profile.frames_of(entry.stack)) {
      path.steps.push_back({same_text(frame)});
    }
  }

  std::string text = style.paint(Tone::Faint, " Total     Own  Call") + '\n';
  std::vector<bool> open;
  const double min_weight = options.min_share * profile.whole().weight;
  for (const Branch& branch : outline_of(std::move(paths), min_weight, options.max_depth)) {
    text += fmt::format("{}  {}  {}{}\n", style.share(share_of(profile, branch.total)),
                        style.share(share_of(profile, branch.own)),
                        style.paint(Tone::Faint, guides_for(branch, open)),
                        style.frame(profile.frame(branch.frame)));
    open.resize(branch.depth);
    open.push_back(!branch.is_last);
  }
  return text;
}

}  // namespace hotline
