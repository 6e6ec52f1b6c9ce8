#include "flamegraph/graph.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <tuple>

#include "flamegraph/stack_order.h"
#include "profile/operations/time_span.h"

namespace hotline {

Graph::Graph(const Profile* before, const Profile& after, const FlameGraphOptions& options)
    : before_(before), after_(after) {
  const std::vector<uint32_t> label_of = make_labels();
  stacks_.reserve(after.entries().size() + (before != nullptr ? before->entries().size() : 0));
  Counts per_sample{1, 1};
  if (before != nullptr && options.compares_time) {
    per_sample = {1000 * Seconds(*before).per_sample(), 1000 * Seconds(after).per_sample()};
    sample_lengths_ = {per_sample.before, per_sample.after};
  } else if (before != nullptr && options.normalise && before->whole().samples > 0 &&
             after.whole().samples > 0) {
    per_sample.before = after.whole().samples / before->whole().samples;
  }
  add_stacks(after, label_of, {before == nullptr ? 1.0 : 0.0, per_sample.after}, options.reverse);
  if (before != nullptr) {
    add_stacks(*before, std::span(label_of).subspan(after.frames().size()), {per_sample.before, 0},
               options.reverse);
  }
  for (const Stack& stack : stacks_) total_ += stack.counts;
  if (!options.flame_chart) stacks_ = sorted_by_path(stacks_, labels_.size());
  for (size_t i = 1; i < stacks_.size(); ++i) {
    const std::span<const uint32_t> path = stacks_[i].path;
    stacks_[i].shared = std::ranges::mismatch(path, stacks_[i - 1].path).in1 - path.begin();
  }
}

std::vector<uint32_t> Graph::make_labels() {
  std::vector<Label> all;
  for (const Profile* profile : {&after_, before_}) {
    if (profile == nullptr) continue;
    for (const Frame& frame : profile->frames()) {
      all.push_back({frame_text(frame), &frame, profile});
    }
  }

  // Among the lines of a function, shorter texts go first, so that line 9 comes before line 10.
  std::vector<uint32_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t index) {
    const std::string_view text = all[index].text;
    return std::tuple(text.substr(0, text.rfind(':')), text.size(), text, index);
  });

  std::vector<uint32_t> label_of(all.size());
  for (const uint32_t index : order) {
    if (labels_.empty() || labels_.back().text != all[index].text) {
      labels_.push_back(std::move(all[index]));
    }
    label_of[index] = static_cast<uint32_t>(labels_.size() - 1);
  }
  return label_of;
}

void Graph::add_stacks(const Profile& profile, std::span<const uint32_t> label_of,
                       Counts per_sample, bool reverse) {
  const Cost whole = profile.whole();
  const double mean_period = whole.weight / whole.samples;
  whole_ += {whole.samples * per_sample.before, whole.samples * per_sample.after};
  std::vector<uint32_t> path;
  const auto first = std::ssize(stacks_);
  // A stack is read from its leaf, and its callers lie before it in memory. Going through the
  // entries backwards too keeps to one direction, which lets the CPU read ahead.
  for (const Profile::Entry& entry : std::views::reverse(profile.entries())) {
    const double samples = entry.cost.weight / mean_period;
    if (!(samples > 0)) continue;
    path.clear();
    for (StackId stack = entry.stack; stack != StackId::Empty; stack = profile.caller_of(stack)) {
      path.push_back(label_of[static_cast<size_t>(profile.leaf_of(stack))]);
    }
    uint32_t* const stored =
        std::pmr::polymorphic_allocator<uint32_t>(&paths_).allocate(path.size());
    if (reverse) {
      std::ranges::copy(path, stored);
    } else {
      std::ranges::reverse_copy(path, stored);
    }
    stacks_.push_back(
        {{stored, path.size()}, {samples * per_sample.before, samples * per_sample.after}});
  }
  std::reverse(stacks_.begin() + first, stacks_.end());
}

}  // namespace hotline
