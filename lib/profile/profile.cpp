#include "profile/profile.h"

#include <algorithm>

namespace hotline {
namespace {

// The id of `value`, which is its index in `values`.
template <class Value, class Ids>
auto find_or_append(const Value& value, std::vector<Value>& values, Ids& ids) {
  using Id = typename Ids::mapped_type;
  const auto [found, is_new] = ids.try_emplace(value, static_cast<Id>(values.size()));
  if (is_new) values.push_back(value);
  return found->second;
}

}  // namespace

FrameId Profile::intern(const Frame& frame) { return find_or_append(frame, frames_, frame_ids_); }

LabelsId Profile::intern(const Labels& labels) {
  return find_or_append(labels, labels_, labels_ids_);
}

StackId Profile::extend(StackId caller, FrameId callee) {
  return find_or_append(Node{caller, callee}, nodes_, stack_ids_);
}

void Profile::add(StackId stack, LabelsId labels, Cost cost) {
  const auto [found, is_new] =
      entry_indices_.try_emplace({stack, labels}, static_cast<uint32_t>(entries_.size()));
  if (is_new) entries_.push_back({stack, labels, {}});
  entries_[found->second].cost += cost;
  total_ += cost;
}

std::vector<FrameId> Profile::frames_of(StackId stack) const {
  std::vector<FrameId> path;
  for (; stack != StackId::Empty; stack = caller_of(stack)) path.push_back(leaf_of(stack));
  std::ranges::reverse(path);
  return path;
}

}  // namespace hotline
