#include "profile/operations/rewrite.h"

namespace hotline {

StackCopier::StackCopier(const Profile& source, Profile& target, FrameReplacer replace)
    : source_(source),
      target_(target),
      replace_(std::move(replace)),
      chains_(source.frames().size()),
      stacks_(source.stack_count()),
      labels_(source.labels_count()) {
  stacks_.front() = StackId::Empty;
}

StackId StackCopier::copy(StackId stack) {
  for (; !stacks_[static_cast<size_t>(stack)]; stack = source_.caller_of(stack)) {
    missing_.push_back(stack);
  }
  StackId copied = *stacks_[static_cast<size_t>(stack)];
  for (; !missing_.empty(); missing_.pop_back()) {
    const Chain chain = chain_for(source_.leaf_of(missing_.back()));
    for (uint32_t i = chain.begin; i < chain.end; ++i) {
      copied = target_.extend(copied, copied_frames_[i]);
    }
    stacks_[static_cast<size_t>(missing_.back())] = copied;
  }
  return copied;
}

LabelsId StackCopier::copy(LabelsId labels) {
  std::optional<LabelsId>& copied = labels_[static_cast<size_t>(labels)];
  if (!copied) copied = target_.intern(source_.labels(labels));
  return *copied;
}

StackCopier::Chain StackCopier::chain_for(FrameId frame) {
  std::optional<Chain>& chain = chains_[static_cast<size_t>(frame)];
  if (chain) return *chain;
  const auto begin = static_cast<uint32_t>(copied_frames_.size());
  if (replace_) {
    for (const Frame& each : replace_(frame)) copied_frames_.push_back(target_.intern(each));
  } else {
    copied_frames_.push_back(target_.intern(source_.frame(frame)));
  }
  chain = {begin, static_cast<uint32_t>(copied_frames_.size())};
  return *chain;
}

Profile replace_frames(const Profile& profile, FrameReplacer replace) {
  Profile result = profile.without_samples();
  StackCopier copier(profile, result, std::move(replace));
  result.add_from(profile, [&](const Profile::Entry& entry) { return copier.copy(entry); });
  return result;
}

}  // namespace hotline
