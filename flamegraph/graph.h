#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "flamegraph/flamegraph.h"
#include "flamegraph/folds.h"
#include "profile/operations/noise.h"
#include "profile/profile.h"

namespace hotline {

// Sample counts before and after a change. They are equal unless the graph is a differential.
struct Counts {
  double before = 0;
  double after = 0;

  double width() const { return before / 2 + after / 2; }

  Counts& operator+=(Counts other) {
    before += other.before;
    after += other.after;
    return *this;
  }
};

// The stacks of a flame graph, from left to right. It needs no tree: a box is a run of neighbours
// that agree up to its depth. The profiles must outlive it.
class Graph {
 public:
  // The text in a box. Frames that have the same text share a label, and `frame` is the first.
  struct Label {
    std::string text;
    const Frame* frame;
    const Profile* profile;

    // Whether it is one that folds.h adds. Its box is drawn without the frames that follow it.
    bool is_fold() const { return is_fold_frame(*frame); }
    Colour colour(const FlameGraphOptions& options) const;
  };

  struct Stack {
    std::span<const uint32_t> path;  // Indices of labels, in the order drawn.
    Counts counts;
    size_t shared = 0;  // How many labels at the start of its path the stack to its left has too.
    StackId id{};       // In its profile.
  };

  // `before` is null unless this is a differential.
  Graph(const Profile* before, const Profile& after, const FlameGraphOptions& options);

  const Profile* before() const { return before_; }
  const Profile& after() const { return after_; }
  // In the order of siblings: by name, then by line.
  std::span<const Label> labels() const { return labels_; }
  std::span<const Stack> stacks() const { return stacks_; }
  Counts total() const { return total_; }
  // The denominator of percentages: the total, plus the samples that --focus has removed.
  Counts whole() const { return whole_; }
  // What fills the picture's width: the total, unless the options ask for more.
  double full_width() const { return full_width_; }
  // Set if the graph compares time.
  const std::optional<SampleLengths>& sample_lengths() const { return sample_lengths_; }

 private:
  // Returns the label of each frame: those of `after`, those of `before`, and then the folds.
  std::vector<uint32_t> make_labels();
  void add_stacks(const Profile& profile, std::span<const uint32_t> label_of, Counts per_sample,
                  const FlameGraphOptions& options);
  std::span<const uint32_t> store(std::span<const uint32_t> path, bool backwards);

  const Profile* before_;
  const Profile& after_;
  std::vector<Label> labels_;
  std::vector<uint32_t> fold_labels_;  // Of fold_frames().
  std::pmr::monotonic_buffer_resource paths_;
  std::vector<Stack> stacks_;
  Counts total_;
  Counts whole_;
  double full_width_ = 0;
  std::optional<SampleLengths> sample_lengths_;
};

}  // namespace hotline
