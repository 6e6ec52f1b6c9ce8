#pragma once

#include <optional>
#include <span>

#include "profile/activity/activity.h"
#include "profile/profile.h"

// An import or a compilation is up to a hundred frames that the user cannot change. The graph puts
// a frame of its own before them, and draws the rest only once that has been clicked.
namespace hotline {

// [import] and [compile].
std::span<const Frame> fold_frames();
// By address: a profile's own frame of the same name is no fold.
bool is_fold_frame(const Frame& frame);

struct Fold {
  StackId start;  // The part of the stack that ends in the first folded frame.
  size_t frame;   // Index into fold_frames().
};

class Folds {
 public:
  explicit Folds(const Profile& profile) : profile_(profile), activities_(profile) {}

  std::optional<Fold> of(StackId stack) const;

 private:
  bool is_folded(StackId stack) const;

  const Profile& profile_;
  Activities activities_;
};

}  // namespace hotline
