#include "attribution/stack.h"

#include <algorithm>

namespace hotline {
namespace {

StackNode node_for(const Stack& caller, const SharedFrame& callee) {
  StackNode node = caller ? *caller : StackNode();
  node.caller = caller;
  node.frame = callee;
  if (caller) ++node.depth;

  const Frame& frame = callee->frame;
  node.hash = absl::HashOf(node.hash, frame);
  if (frame.mine && !callee->call->internal) {
    node.user_hash = absl::HashOf(node.user_hash, frame);
    ++node.user_frames;
  }
  node.is_truncated |= callee->is_marker(markers::truncated);
  const PoolRole role = callee->call->pool_role;
  node.meets_pool |= role == PoolRole::Pool || role == PoolRole::Blas;
  node.has_unknown_caller |= callee->is_marker(markers::unknown_python_caller);
  return node;
}

}  // namespace

SharedFrame named_marker(std::string_view name) {
  return std::make_shared<const NamedFrame>(NamedFrame{marker_call(name), marker_frame(name)});
}

std::vector<Stack> frames_of(const Stack& stack) {
  std::vector<Stack> frames;
  for (const Stack* node = &stack; *node; node = &(*node)->caller) frames.push_back(*node);
  std::ranges::reverse(frames);
  return frames;
}

Stack StackTable::extend(const Stack& caller, const SharedFrame& callee) {
  return nodes_.get({caller.get(), callee.get()},
                    [&] { return std::make_shared<const StackNode>(node_for(caller, callee)); });
}

Stack StackTable::extend(Stack caller, std::span<const Stack> callees) {
  for (const Stack& callee : callees) caller = extend(caller, callee->frame);
  return caller;
}

Stack StackTable::join(const Stack& line, const SharedFrame& marker, const Stack& work,
                       uint32_t depth) {
  const Stack outer = extend(line, marker);
  return joins_.get({outer, work, depth}, [&] {
    const std::vector<Stack> frames = frames_of(work);
    return extend(outer, std::span(frames).subspan(depth));
  });
}

}  // namespace hotline
