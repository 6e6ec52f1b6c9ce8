#include "flamegraph/graph.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <tuple>

#include "flamegraph/stack_order.h"
#include "profile/operations/time_span.h"

namespace hotline {
namespace {

// Turns a profile's stacks into the labels that are drawn.
class PathMaker {
 public:
  PathMaker(const Profile& profile, std::span<const uint32_t> label_of,
            std::span<const uint32_t> fold_labels, const FlameGraphOptions& options)
      : profile_(profile), label_of_(label_of), fold_labels_(fold_labels) {
    // A reversed graph starts at the frames that a fold would hide.
    if (options.folds && !options.reverse) folds_.emplace(profile);
    for (const Frame& frame : profile.frames()) {
      is_shown_.push_back(!options.shows || options.shows(frame));
    }
  }

  void read_from_leaf(StackId stack, std::vector<uint32_t>& path) const {
    path.clear();
    const std::optional<Fold> fold = folds_ ? folds_->of(stack) : std::nullopt;
    for (; stack != StackId::Empty; stack = profile_.caller_of(stack)) {
      const auto frame = static_cast<size_t>(profile_.leaf_of(stack));
      if (is_shown_[frame]) path.push_back(label_of_[frame]);
      if (fold && fold->start == stack && !path.empty()) path.push_back(fold_labels_[fold->frame]);
    }
  }

 private:
  const Profile& profile_;
  std::span<const uint32_t> label_of_;
  std::span<const uint32_t> fold_labels_;
  std::optional<Folds> folds_;
  std::vector<bool> is_shown_;  // By FrameId.
};

}  // namespace

Colour Graph::Label::colour(const FlameGraphOptions& options) const {
  if (is_fold()) return categories[neutral_category].colour;
  const auto fixed = options.fixed_colours.find(text);
  return fixed == options.fixed_colours.end() ? colour_of(*frame, options.palette) : fixed->second;
}

Graph::Graph(const Profile* before, const Profile& after, const FlameGraphOptions& options)
    : before_(before), after_(after) {
  const std::vector<uint32_t> label_of = make_labels();
  fold_labels_.assign(label_of.end() - std::ssize(fold_frames()), label_of.end());
  stacks_.reserve(after.entries().size() + (before != nullptr ? before->entries().size() : 0));
  Counts per_sample{1, 1};
  if (before != nullptr && options.compares_time) {
    per_sample = {1000 * Seconds(*before).per_sample(), 1000 * Seconds(after).per_sample()};
    sample_lengths_ = {per_sample.before, per_sample.after};
  } else if (before != nullptr && options.normalise && before->whole().samples > 0 &&
             after.whole().samples > 0) {
    per_sample.before = after.whole().samples / before->whole().samples;
  }
  if (shows_memory(after.metadata)) {
    per_sample = {per_sample.before / bytes_per_count, per_sample.after / bytes_per_count};
  }
  add_stacks(after, label_of, {before == nullptr ? per_sample.after : 0.0, per_sample.after},
             options);
  if (before != nullptr) {
    add_stacks(*before, std::span(label_of).subspan(after.frames().size()), {per_sample.before, 0},
               options);
  }
  for (const Stack& stack : stacks_) total_ += stack.counts;
  full_width_ = std::max(total_.width(), options.total * options.factor);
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
  for (const Frame& frame : fold_frames()) all.push_back({frame.name, &frame, &after_});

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
                       Counts per_sample, const FlameGraphOptions& options) {
  const Cost whole = profile.whole();
  const double mean_period = whole.weight / whole.samples;
  per_sample = {per_sample.before * options.factor, per_sample.after * options.factor};
  const double whole_samples = std::max(whole.samples, options.total);
  whole_ += {whole_samples * per_sample.before, whole_samples * per_sample.after};

  const PathMaker maker(profile, label_of, fold_labels_, options);
  // Many threads can have the same stack, and one path serves them all.
  const bool joins_threads = profile.labels_count() > 1 && !options.flame_chart;
  HashMap<StackId, size_t> index_of;
  std::vector<uint32_t> path;
  const auto first = std::ssize(stacks_);
  // A stack is read from its leaf, and its callers lie before it in memory. Going through the
  // entries backwards too keeps to one direction, which lets the CPU read ahead.
  for (const Profile::Entry& entry : std::views::reverse(profile.entries())) {
    const double samples = entry.cost.weight / mean_period;
    if (!(samples > 0)) continue;
    const size_t index = joins_threads
                             ? index_of.try_emplace(entry.stack, stacks_.size()).first->second
                             : stacks_.size();
    if (index == stacks_.size()) {
      maker.read_from_leaf(entry.stack, path);
      stacks_.push_back({.path = store(path, !options.reverse), .id = entry.stack});
    }
    stacks_[index].counts += {samples * per_sample.before, samples * per_sample.after};
  }
  std::reverse(stacks_.begin() + first, stacks_.end());
}

std::span<const uint32_t> Graph::store(std::span<const uint32_t> path, bool backwards) {
  uint32_t* const stored = std::pmr::polymorphic_allocator<uint32_t>(&paths_).allocate(path.size());
  if (backwards) {
    std::ranges::reverse_copy(path, stored);
  } else {
    std::ranges::copy(path, stored);
  }
  return {stored, path.size()};
}

}  // namespace hotline
