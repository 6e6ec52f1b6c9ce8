#include "profile/profile.h"

#include <algorithm>
#include <cmath>

namespace hotline {

FrameId Profile::intern(const Frame& frame) {
  // A frame whose hash is taken by another moves on to the next number.
  for (size_t key = absl::Hash<Frame>{}(frame);; ++key) {
    const auto [found, is_new] = frame_ids_.try_emplace(key, static_cast<FrameId>(frames_.size()));
    if (is_new) frames_.push_back(frame);
    if (is_new || this->frame(found->second) == frame) return found->second;
  }
}

LabelsId Profile::intern(const Labels& labels) {
  const auto [found, is_new] =
      labels_ids_.try_emplace(labels, static_cast<LabelsId>(labels_.size()));
  if (is_new) labels_.push_back(labels);
  return found->second;
}

// The new part of a stack is a run of nodes, each right after its caller. Those are found by their
// position, so the index holds one node per distinct stack at most, not one per frame.
StackId Profile::extend(StackId caller, FrameId callee) {
  const Node node{caller, callee};
  const size_t next = static_cast<size_t>(caller) + 1;
  if (next == nodes_.size()) nodes_.push_back(node);
  if (nodes_[next] == node) return static_cast<StackId>(next);

  const auto [found, is_new] = stack_ids_.try_emplace(node, static_cast<StackId>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return found->second;
}

void Profile::add(StackId stack, LabelsId labels, Cost cost) {
  auto index = static_cast<uint32_t>(entries_.size());
  if (!keeps_order) index = entry_indices_.try_emplace({stack, labels}, index).first->second;
  if (index == entries_.size()) entries_.push_back({stack, labels, {}});
  entries_[index].cost += cost;
  total_ += cost;
}

void Profile::scale_weights(double factor) {
  for (Entry& entry : entries_) entry.cost.weight *= factor;
  total_.weight *= factor;
  out_of_focus.weight *= factor;
}

std::vector<FrameId> Profile::frames_of(StackId stack) const {
  std::vector<FrameId> path;
  for (; stack != StackId::Empty; stack = caller_of(stack)) path.push_back(leaf_of(stack));
  std::ranges::reverse(path);
  return path;
}

double Profile::count_of(double weight) const {
  const Cost all = whole();
  return all.weight > 0 ? weight / (all.weight / all.samples) : 0;
}

bool Profile::has_fractions() const {
  const auto is_fraction = [](Cost cost) { return cost.samples != std::floor(cost.samples); };
  return is_fraction(out_of_focus) || std::ranges::any_of(entries_, is_fraction, &Entry::cost);
}

}  // namespace hotline
