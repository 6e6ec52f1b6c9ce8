#pragma once

#include <cstddef>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// Maps each frame to the first that has the same text, so that what looks alike is counted as one.
class SameText {
 public:
  explicit SameText(const Profile& profile);

  FrameId operator()(FrameId frame) const { return first_[static_cast<size_t>(frame)]; }

 private:
  std::vector<FrameId> first_;
};

// A frame at one place in a tree.
struct Step {
  FrameId frame{};
  bool waited = false;  // In a tree of callers: it did not call the step before, but waited.

  auto operator<=>(const Step&) const = default;
};

struct WeightedPath {
  std::vector<Step> steps;
  double weight = 0;
};

// One line of a tree, written top down.
struct Branch : Step {
  size_t depth = 0;
  double own = 0;  // Of the paths that end here.
  double total = 0;
  bool is_last = false;  // Of its siblings.
};

// Merges paths that start alike, and lists the tree depth first, the heaviest sibling first.
// Branches lighter than `min_weight` or deeper than `max_depth` are left out.
std::vector<Branch> outline_of(std::vector<WeightedPath> paths, double min_weight,
                               size_t max_depth);

}  // namespace hotline
