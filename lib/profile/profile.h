#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "profile/frame.h"

namespace hotline {

enum class FrameId : uint32_t {};
enum class LabelsId : uint32_t { None };
// A path from the root of the call tree. A stack's id is above its caller's.
enum class StackId : uint32_t { Empty };

// Who a sample belongs to. What is not known is empty or 0.
struct Labels {
  std::string thread;  // Its name.
  uint32_t tid = 0;
  uint32_t pid = 0;
  std::string host;
  std::string job;
  std::string rank;

  auto operator<=>(const Labels&) const = default;
};

// Shares and merges go by weight, the sum of the periods, so that different rates mix fairly.
struct Cost {
  double samples = 0;
  double weight = 0;

  Cost& operator+=(Cost other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
  friend Cost operator+(Cost left, Cost right) { return left += right; }
};

// What a recording could not see. All of it adds up when profiles merge.
struct Quality {
  uint64_t lost_samples = 0;
  uint64_t truncated_samples = 0;
  uint64_t unnamed_samples = 0;  // The innermost user frame has no name.
  uint64_t throttles = 0;        // How often the kernel paused sampling.
  uint64_t counted_weight = 0;   // What the counters read, sampled or not; 0 when unknown.
};

struct Metadata {
  std::string event;  // "cycles", "cpu-clock", ...; empty for folded input.
  std::string unit;   // Of the weight: "nanoseconds" or "count".
  uint32_t frequency = 0;
  bool wall = false;  // Time off the CPU counts.
  std::chrono::system_clock::time_point start;
  Duration duration{};
  std::string command;
  Quality quality;
  bool owners_from_text = false;  // Frame::mine was judged from names, not by the recorder.
};

// The sampled lines of one file and their neighbours, by line number.
using SourceText = std::map<uint32_t, std::string>;

// Stacks and what each cost. Frames, stacks and labels are stored once each.
class Profile {
 public:
  struct Entry {
    StackId stack;
    LabelsId labels;
    Cost cost;
  };

  Metadata metadata;
  std::map<std::string, SourceText, std::less<>> sources;  // By Frame::file.
  // Samples whose stacks --focus has removed. They still count towards the whole.
  Cost out_of_focus;
  // Makes add() keep every entry apart and in order, as a flame chart needs them.
  bool keeps_order = false;

  FrameId intern(const Frame& frame);
  LabelsId intern(const Labels& labels);
  // The stack in which `caller` calls `callee`.
  StackId extend(StackId caller, FrameId callee);
  void add(StackId stack, LabelsId labels, Cost cost);
  void scale_weights(double factor);

  const Frame& frame(FrameId id) const { return frames_[static_cast<size_t>(id)]; }
  const Labels& labels(LabelsId id) const { return labels_[static_cast<size_t>(id)]; }
  StackId caller_of(StackId stack) const { return nodes_[static_cast<size_t>(stack)].first; }
  FrameId leaf_of(StackId stack) const { return nodes_[static_cast<size_t>(stack)].second; }
  // Root first.
  std::vector<FrameId> frames_of(StackId stack) const;

  // Indexed by FrameId.
  std::span<const Frame> frames() const { return frames_; }
  // StackIds are below this.
  size_t stack_count() const { return nodes_.size(); }
  // One for each pair of stack and labels, in the order first added.
  std::span<const Entry> entries() const { return entries_; }
  // Of the entries.
  Cost total() const { return total_; }
  // What shares are shares of.
  Cost whole() const { return total_ + out_of_focus; }
  // A weight as the number of samples that we show: divided by the mean period.
  double count_of(double weight) const;
  // Whether the input had counts that were not whole numbers.
  bool has_fractions() const;

 private:
  using Node = std::pair<StackId, FrameId>;

  std::vector<Frame> frames_;
  std::vector<Labels> labels_{Labels{}};
  std::vector<Node> nodes_{Node{}};
  std::vector<Entry> entries_;
  Cost total_;

  HashMap<size_t, FrameId> frame_ids_;  // By hash, so that each frame is stored once.
  std::map<Labels, LabelsId> labels_ids_{{Labels{}, LabelsId::None}};
  HashMap<Node, StackId> stack_ids_;  // Without the nodes that directly follow their caller.
  HashMap<std::pair<StackId, LabelsId>, uint32_t> entry_indices_;
};

}  // namespace hotline
