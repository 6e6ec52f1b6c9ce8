#include "flamegraph/folds.h"

#include <algorithm>
#include <array>

namespace hotline {

std::span<const Frame> fold_frames() {
  static const std::array frames = {marker_frame("[import]"), marker_frame("[compile]")};
  return frames;
}

bool is_fold_frame(const Frame& frame) {
  return std::ranges::any_of(fold_frames(), [&](const Frame& each) { return &each == &frame; });
}

std::optional<Fold> Folds::of(StackId stack) const {
  if (!is_folded(stack)) return std::nullopt;
  Fold fold{stack, activities_[stack] == Activity::Import ? 0U : 1U};
  while (is_folded(profile_.caller_of(fold.start))) fold.start = profile_.caller_of(fold.start);
  return fold;
}

bool Folds::is_folded(StackId stack) const {
  const Activity activity = activities_[stack];
  return (activity == Activity::Import || activity == Activity::Compile) &&
         profile_.frame(profile_.leaf_of(stack)).kind != FrameKind::Root;
}

}  // namespace hotline
