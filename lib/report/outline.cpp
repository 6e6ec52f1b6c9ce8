#include "report/outline.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace hotline {
namespace {

struct Subtree {
  Branch branch;
  std::span<const WeightedPath> paths;  // Those through it; being sorted, they are neighbours.
};

// The subtrees at `depth` among paths that agree above it, the lightest first.
std::vector<Subtree> subtrees_at(size_t depth, std::span<const WeightedPath> paths,
                                 double min_weight) {
  std::vector<Subtree> subtrees;
  for (const WeightedPath& path : paths) {
    if (path.steps.size() <= depth) continue;
    if (subtrees.empty() || subtrees.back().branch != path.steps[depth]) {
      subtrees.push_back({{path.steps[depth], depth}, {&path, 0}});
    }
    auto& [branch, through] = subtrees.back();
    through = {through.data(), through.size() + 1};
    branch.total += path.weight;
    if (path.steps.size() == depth + 1) branch.own += path.weight;
  }
  std::erase_if(subtrees, [&](const Subtree& each) { return each.branch.total < min_weight; });
  std::ranges::sort(subtrees, std::greater(), [](const Subtree& each) {
    return std::tuple(-each.branch.total, each.branch.frame, each.branch.waited);
  });
  if (!subtrees.empty()) subtrees.front().branch.is_last = true;
  return subtrees;
}

}  // namespace

SameText::SameText(const Profile& profile) {
  StringMap<FrameId> by_text;
  first_.reserve(profile.frames().size());
  for (const Frame& frame : profile.frames()) {
    const auto id = static_cast<FrameId>(first_.size());
    // A function named like the process stays apart from it.
    const bool is_root = frame.kind == FrameKind::Root;
    first_.push_back(is_root ? id : by_text.try_emplace(frame_text(frame), id).first->second);
  }
}

std::vector<Branch> outline_of(std::vector<WeightedPath> paths, double min_weight,
                               size_t max_depth) {
  std::erase_if(paths, [](const WeightedPath& path) { return path.weight == 0; });
  std::ranges::sort(paths, {}, &WeightedPath::steps);
  std::vector<Branch> outline;
  // Without recursion, because a stack may be deeper than our own.
  std::vector<Subtree> pending = subtrees_at(0, paths, min_weight);
  while (!pending.empty()) {
    const auto [branch, through] = pending.back();
    pending.pop_back();
    outline.push_back(branch);
    if (branch.depth + 1 >= max_depth) continue;
    const std::vector<Subtree> children = subtrees_at(branch.depth + 1, through, min_weight);
    pending.insert(pending.end(), children.begin(), children.end());
  }
  return outline;
}

}  // namespace hotline
