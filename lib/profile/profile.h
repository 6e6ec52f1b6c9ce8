#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "profile/frame.h"
#include "profile/loops.h"
#include "profile/memory_snapshots.h"
#include "profile/timeline.h"
#include "profile/usage.h"
#include "profile/values.h"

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
  std::string command;  // The program, with its script: "python fit.py".
  std::string job_id;   // What names the job's files; see process/job_labels.h. It is not saved.

  auto operator<=>(const Labels&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, const Labels& labels) {
    return H::combine(std::move(hash), labels.thread, labels.tid, labels.pid, labels.host,
                      labels.job, labels.rank, labels.command, labels.job_id);
  }
};

// The labels that all threads of the process share.
inline Labels process_of(Labels labels) {
  labels.thread.clear();
  labels.tid = 0;
  return labels;
}

// What a recording could not see. All of it adds up when profiles merge.
struct Quality {
  uint64_t lost_samples = 0;
  uint64_t truncated_samples = 0;
  uint64_t unnamed_samples = 0;  // The innermost user frame has no name.
  uint64_t throttles = 0;        // How often the kernel paused sampling.
  uint64_t counted_weight = 0;   // What the counters read, sampled or not; 0 when unknown.
};

// What a view leaves out; see operations/idle_threads.h. Files always keep it.
struct IdleThreads {
  size_t count = 0;
  Cost sleep;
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
  bool is_unfinished = false;     // It was saved while the recording went on.
  IdleThreads set_aside;
  // If --from or --to has cut it: when the whole run started, and the span that is left.
  struct Cut {
    WallClock::time_point run_start;
    WallSpan span;
  };
  std::optional<Cut> cut;
  std::optional<WallClock::time_point> peak_time;  // Of the memory that the weights are.
};

// Whether the weights are bytes of resident memory, each of which also counts as a sample.
inline bool shows_memory(const Metadata& metadata) {
  return metadata.unit == "bytes" && metadata.event == memory_column().type;
}

// The sampled lines of one file and their neighbours, by line number.
using SourceText = std::map<uint32_t, std::string>;

// Stacks, what each cost, and when. Frames, stacks and labels are stored once each.
class Profile {
 public:
  // What samples are counted by.
  struct Key {
    StackId stack;
    LabelsId labels;
  };
  struct Entry {
    StackId stack;
    LabelsId labels;
    Cost cost;
  };

  Metadata metadata;
  std::map<std::string, SourceText, std::less<>> sources;  // By Frame::file.
  std::map<Labels, ProcessUsage> processes;                // By process_of().
  LoopTable loops;
  MemorySeriesMap memory;  // Empty unless it was recorded with --memory.
  // Samples whose stacks --focus has removed. They still count towards the whole.
  Cost out_of_focus;
  // Makes add() keep every entry apart and in order, as a flame chart needs them.
  bool keeps_order = false;

  FrameId intern(const Frame& frame);
  LabelsId intern(const Labels& labels);
  // The stack in which `caller` calls `callee`.
  StackId extend(StackId caller, FrameId callee);

  // Adds samples whose time is not known.
  void add(StackId stack, LabelsId labels, Cost cost);
  // Adds samples that were taken `time` after metadata.start, and returns the index of their entry.
  // Times may come in any order, and a negative one counts as zero.
  uint32_t add(StackId stack, LabelsId labels, const Values& values, std::optional<Duration> time);
  // The index of the entry, which is made without values if need be. For a holder of memory.
  uint32_t entry_for(Key key) { return add_to_entry(key.stack, key.labels, {}); }
  // Adds the samples of another profile, with their times, its snapshots of memory and the columns
  // that both profiles have.
  // `key_of` says where each entry goes, in this profile's ids, or leaves it out. Every operation
  // that changes stacks or labels is built on this; see operations/rewrite.h.
  void add_from(const Profile& source,
                const std::function<std::optional<Key>(const Entry&)>& key_of,
                double weight_scale = 1);
  // Adds another profile's snapshots. `entry_of` gives this profile's entry for one of the other's,
  // or leaves its memory out.
  void add_memory(const MemorySeriesMap& source,
                  const std::function<std::optional<uint32_t>(uint32_t)>& entry_of);
  // A profile with the same metadata, sources, processes, loops and columns, for add_from() to
  // fill.
  Profile without_samples() const;
  void scale_weights(double factor);
  // Merges it into `processes`. Of very many, those that lived the shortest are dropped.
  void add_usage(const Labels& process, const ProcessUsage& usage);
  // Of all processes together.
  MemoryHistory resident_memory() const;

  // Returns the column's index in Values::extra. Its type must not be that of another column, the
  // sampled event included. There is room for `most_extra_columns`.
  size_t add_column(Column column);
  void remove_column(size_t index);
  // The columns beside the two of Cost.
  std::span<const Column> extra_columns() const { return extra_columns_; }
  std::optional<size_t> index_of(const Column& column) const;

  // A recorder starts with set_timeline(Timeline(sampling_period)).
  void set_timeline(Timeline timeline) { timeline_ = std::move(timeline); }
  void thin_timeline(size_t cells_wanted) { timeline_.thin(cells_wanted); }
  // Empty if no sample has a time.
  const Timeline& timeline() const { return timeline_; }
  // Changes metadata.start while the samples keep their wall-clock times.
  void move_start(std::chrono::system_clock::time_point start);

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
  // LabelsIds are below this.
  size_t labels_count() const { return labels_.size(); }
  // One for each pair of stack and labels, in the order first added.
  std::span<const Entry> entries() const { return entries_; }
  // `entry` must be an element of entries().
  Values values_of(const Entry& entry) const {
    return extra_.with(entry.cost, &entry - entries_.data());
  }
  // Of the entries.
  Cost total() const { return total_; }
  Values total_values() const;
  // What shares are shares of.
  Cost whole() const { return total_ + out_of_focus; }
  // A weight as the number of samples that we show: divided by the mean period.
  double count_of(double weight) const;
  // Whether the input had counts that were not whole numbers.
  bool has_fractions() const;

 private:
  using Node = std::pair<StackId, FrameId>;

  uint32_t add_to_entry(StackId stack, LabelsId labels, Cost cost);
  // Makes the timeline fit to take the cells of `source`, and returns what to add to their times.
  Duration align_timeline_with(const Profile& source);

  std::vector<Frame> frames_;
  std::vector<Labels> labels_{Labels{}};
  std::vector<Node> nodes_{Node{}};
  std::vector<Entry> entries_;
  Cost total_;
  std::vector<Column> extra_columns_;
  ExtraValues extra_;  // Of the entries.
  Timeline timeline_;

  // These two are by hash.
  HashMap<size_t, FrameId> frame_ids_;
  HashMap<size_t, LabelsId> labels_ids_{{absl::HashOf(Labels{}), LabelsId::None}};
  HashMap<Node, StackId> stack_ids_;  // Without the nodes that directly follow their caller.
  HashMap<std::pair<StackId, LabelsId>, uint32_t> entry_indices_;
};

// By StackId: whether the stack has a frame that is wanted.
std::vector<bool> stacks_through(const Profile& profile,
                                 const std::function<bool(const Frame&)>& is_wanted);

// Whether the stack is of time off the CPU.
bool is_asleep(const Profile& profile, StackId stack);

}  // namespace hotline
