#include "profile/formats/folded/folded_batch.h"

#include <span>

#include "profile/ownership/ownership.h"

namespace hotline {

FoldedProfileBuilder::FoldedProfileBuilder(bool keep_order) {
  profile_.keeps_order = keep_order;
  profile_.metadata.owners_from_text = true;
}

void FoldedProfileBuilder::add(const FoldedBatch& batch) {
  for (const std::string_view text : batch.new_texts) texts_.push_back({text});
  std::span<const FrameTextId> callers = batch.callers;
  for (const FoldedBatch::Line& line : batch.lines) {
    path_.resize(line.shared_callers + 1);
    StackId stack = path_.back();
    for (const FrameTextId caller : callers.first(line.new_callers)) {
      stack = extend(stack, caller);
      path_.push_back(stack);
    }
    callers = callers.subspan(line.new_callers);
    add_line(stack, line);
  }
}

LoadedProfile FoldedProfileBuilder::finish() && {
  LoadedProfile loaded;
  if (!undecided_.empty()) loaded.before = add_as_two_columns();
  loaded.profile = std::move(profile_);
  return loaded;
}

inline StackId FoldedProfileBuilder::extend(StackId caller, FrameTextId id) {
  auto& [text, at_root, inside] = texts_[static_cast<size_t>(id)];
  if (text.empty()) return caller;
  std::optional<FrameId>& frame = caller == StackId::Empty ? at_root : inside;
  if (!frame) frame = intern(text, caller == StackId::Empty);
  return profile_.extend(caller, *frame);
}

StackId FoldedProfileBuilder::extend_by_leaf(StackId callers, FrameTextId id) {
  const StackId stack = extend(callers, id);
  return stack != StackId::Empty ? stack : profile_.extend(stack, intern(markers::unknown, true));
}

FrameId FoldedProfileBuilder::intern(std::string_view text, bool at_root) {
  Frame frame = parse_frame(text, at_root);
  frame.mine = looks_mine(frame);
  return profile_.intern(frame);
}

void FoldedProfileBuilder::add_line(StackId callers, const FoldedBatch::Line& line) {
  if (!line.first_column) {
    for (const Undecided& each : std::exchange(undecided_, {}))
      add_samples(each.callers, each.leaf);
    add_samples(callers, line.leaf);
    return;
  }
  size_t index = undecided_.size();
  if (!profile_.keeps_order) {
    index = undecided_indices_.try_emplace({callers, line.leaf.text}, index).first->second;
  }
  if (index == undecided_.size()) {
    undecided_.push_back({callers, {line.leaf.text}, {line.first_column->text}});
  }
  undecided_[index].leaf.count += line.leaf.count;
  undecided_[index].first_column.count += line.first_column->count;
}

void FoldedProfileBuilder::add_samples(StackId callers, FoldedBatch::Leaf leaf) {
  if (leaf.count == 0) return;
  profile_.add(extend_by_leaf(callers, leaf.text), LabelsId::None, {leaf.count, leaf.count});
}

// Adds the second column, and returns the first as a profile with the same ids.
Profile FoldedProfileBuilder::add_as_two_columns() {
  std::vector<StackId> stacks;
  stacks.reserve(undecided_.size());
  for (const Undecided& line : undecided_) {
    stacks.push_back(extend_by_leaf(line.callers, line.first_column.text));
  }
  Profile before = profile_;
  for (size_t i = 0; i < stacks.size(); ++i) {
    const double first = undecided_[i].first_column.count;
    const double second = undecided_[i].leaf.count;
    if (first > 0) before.add(stacks[i], LabelsId::None, {first, first});
    if (second > 0) profile_.add(stacks[i], LabelsId::None, {second, second});
  }
  return before;
}

}  // namespace hotline
