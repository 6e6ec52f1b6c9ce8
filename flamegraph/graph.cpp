#include "flamegraph/graph.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace hotline {

Graph::Graph(const Profile* before, const Profile& after, const FlameGraphOptions& options)
    : before_(before), after_(after) {
  const std::vector<uint32_t> label_of = make_labels();
  stacks_.reserve(after.entries().size() + (before != nullptr ? before->entries().size() : 0));
  add_stacks(after, label_of, {before == nullptr ? 1.0 : 0.0, 1}, options.reverse);
  if (before != nullptr) {
    const bool scales = options.normalise && before->whole().samples > 0 && whole_.after > 0;
    add_stacks(*before, std::span(label_of).subspan(after.frames().size()),
               {scales ? whole_.after / before->whole().samples : 1, 0}, options.reverse);
  }
  if (!options.flame_chart) sort_stacks();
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
  for (const Profile::Entry& entry : profile.entries()) {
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
    total_ += stacks_.back().counts;
  }
}

// Paths lie all over memory and are slow to compare, so the first few labels of each are packed
// into a number that sorts as they do. Only stacks with equal numbers need their paths.
void Graph::sort_stacks() {
  struct Key {
    uint64_t first_labels = 0;
    const Stack* stack;
  };
  const size_t label_bits = std::bit_width(labels_.size() | 1);
  std::vector<Key> keys;
  keys.reserve(stacks_.size());
  for (const Stack& stack : stacks_) {
    uint64_t packed = 0;
    for (size_t i = 0; i < 64 / label_bits; ++i) {
      packed = packed << label_bits | (i < stack.path.size() ? stack.path[i] + 1 : 0);
    }
    keys.push_back({packed, &stack});
  }
  std::ranges::sort(keys, [](Key left, Key right) {
    if (left.first_labels != right.first_labels) return left.first_labels < right.first_labels;
    return std::ranges::lexicographical_compare(left.stack->path, right.stack->path);
  });

  std::vector<Stack> sorted;
  sorted.reserve(keys.size());
  for (const Key key : keys) sorted.push_back(*key.stack);
  stacks_ = std::move(sorted);
}

}  // namespace hotline
