#pragma once

#include <optional>
#include <vector>

#include "report/outline.h"

namespace hotline {

// For each stack, the user's innermost frame: the line to which its time is charged. A frame with a
// line is preferred to one further in that has none.
class UserLines {
 public:
  explicit UserLines(const Profile& profile);

  // The part of the stack that ends in that frame. Empty if none is the user's.
  StackId node_of(StackId stack) const { return nodes_[static_cast<size_t>(stack)]; }
  // Frames with the same text give the same id.
  std::optional<FrameId> operator[](StackId stack) const;

 private:
  const Profile& profile_;
  std::vector<StackId> nodes_;
  SameText same_text_{profile_};
};

}  // namespace hotline
