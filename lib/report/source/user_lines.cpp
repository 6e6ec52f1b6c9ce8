#include "report/source/user_lines.h"

namespace hotline {

UserLines::UserLines(const Profile& profile) : profile_(profile), nodes_(profile.stack_count()) {
  const auto has_line = [&](StackId node) {
    return node != StackId::Empty && profile.frame(profile.leaf_of(node)).shows_line();
  };
  for (size_t id = 1; id < nodes_.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const StackId outer = node_of(profile.caller_of(stack));
    const bool is_mine = profile.frame(profile.leaf_of(stack)).mine;
    nodes_[id] = is_mine && (has_line(stack) || !has_line(outer)) ? stack : outer;
  }
}

std::optional<FrameId> UserLines::operator[](StackId stack) const {
  const StackId node = node_of(stack);
  if (node == StackId::Empty) return std::nullopt;
  return same_text_(profile_.leaf_of(node));
}

}  // namespace hotline
