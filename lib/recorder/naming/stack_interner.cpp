#include "recorder/naming/stack_interner.h"

#include <algorithm>
#include <utility>

namespace hotline {
namespace {

bool is_unclaimed(const StackFrame& frame) { return frame.call == unclaimed_code(); }

}  // namespace

Stack StackInterner::intern(const CallStack& calls) {
  if (Stack base = base_of(calls); base != last_base_) {
    last_base_ = std::move(base);
    last_steps_.clear();
  }
  const auto same_call = [](const Step& step, const StackFrame& frame) {
    return step.call == frame.call && !is_unclaimed(frame);
  };
  const auto [first_stale, first_new] = std::ranges::mismatch(last_steps_, calls.frames, same_call);
  last_steps_.erase(first_stale, last_steps_.end());

  const auto stack_so_far = [this]() -> const Stack& {
    return last_steps_.empty() ? last_base_ : last_steps_.back().stack;
  };
  const std::span rest(first_new, calls.frames.end());
  const bool awaits_names = std::ranges::any_of(rest, is_unclaimed) && may_await_names(calls);
  for (const StackFrame& frame : rest) {
    const SharedFrame& named =
        awaits_names && is_unclaimed(frame) ? frame_awaiting_name(frame.pc) : frame_for(frame.call);
    last_steps_.push_back({frame.call, stacks_.extend(stack_so_far(), named)});
  }
  return stack_so_far();
}

Stack StackInterner::base_of(const CallStack& calls) {
  static const SharedFrame truncated = named_marker(markers::truncated);
  if (!root_ || root_->frame->frame.name != process_.name) {
    root_ = stacks_.extend(nullptr, frames_.root_for(process_.name));
  }
  return calls.truncated ? stacks_.extend(root_, truncated) : root_;
}

bool StackInterner::may_await_names(const CallStack& calls) {
  size_t hash = 0;
  for (const StackFrame& frame : calls.frames) {
    hash = absl::HashOf(hash, frame.call.get(), is_unclaimed(frame) ? frame.pc : Address());
  }
  if (stacks_awaiting_names_.size() < most_stacks_awaiting_names) {
    stacks_awaiting_names_.insert(hash);
  }
  return stacks_awaiting_names_.contains(hash);
}

const SharedFrame& StackInterner::frame_for(const SharedCall& call) {
  return by_call_.get(call,
                      [&] { return frames_.frame_for(process_, call, style_.frame_for(*call)); });
}

const SharedFrame& StackInterner::frame_awaiting_name(Address pc) {
  Unclaimed& unclaimed = unclaimed_[pc];
  if (!unclaimed.frame) {
    NamedFrame frame = *frame_for(unclaimed_code());
    frame.late_name = unclaimed.name = std::make_shared<LateName>();
    unclaimed.frame = std::make_shared<const NamedFrame>(std::move(frame));
  }
  return unclaimed.frame;
}

void StackInterner::give_late_names(Symbolizer& symbolizer) {
  for (const auto& [pc, unclaimed] : std::exchange(unclaimed_, {})) {
    const CodeRegion* region = process_.code.find(pc);
    if (region != nullptr && region->origin != CodeRegion::Origin::Jit) region = nullptr;
    std::vector<SharedFrame>& frames = unclaimed.name->emplace();
    for (const SharedCall& call : symbolizer.user_calls(process_, region, pc)) {
      frames.push_back(frame_for(call));
    }
  }
  stacks_awaiting_names_ = {};
  by_call_.clear();
  last_steps_.clear();
}

}  // namespace hotline
