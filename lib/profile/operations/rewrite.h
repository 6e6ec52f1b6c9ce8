#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// Gives the frames that take the place of one frame, outermost first. None removes it.
using FrameReplacer = std::function<std::vector<Frame>(FrameId)>;

// Copies stacks and labels from one profile to another, for Profile::add_from(). Each is copied
// once, and only when it is asked for.
class StackCopier {
 public:
  // Without `replace`, frames stay as they are. It is called at most once for each frame.
  StackCopier(const Profile& source, Profile& target, FrameReplacer replace = {});

  StackId copy(StackId stack);
  LabelsId copy(LabelsId labels);
  Profile::Key copy(const Profile::Entry& entry) { return {copy(entry.stack), copy(entry.labels)}; }

 private:
  // A part of `copied_frames_`.
  struct Chain {
    uint32_t begin;
    uint32_t end;
  };

  Chain chain_for(FrameId frame);

  const Profile& source_;
  Profile& target_;
  FrameReplacer replace_;

  // Indexed by the source's ids.
  std::vector<std::optional<Chain>> chains_;
  std::vector<std::optional<StackId>> stacks_;
  std::vector<std::optional<LabelsId>> labels_;

  std::vector<FrameId> copied_frames_;
  std::vector<StackId> missing_;  // Kept for its capacity.
};

// The same profile, with its columns, times and sources, and with every frame replaced.
Profile replace_frames(const Profile& profile, FrameReplacer replace);

}  // namespace hotline
