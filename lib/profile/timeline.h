#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "profile/values.h"

namespace hotline {

enum class LabelsId : uint32_t;

// When a profile's samples were taken: their values by interval of time, thread and stack.
//
// Its size is bounded in two ways. The intervals double in length as the run grows. And when there
// are too many cells all the same, the timeline is thinned: among the light cells of one thread in
// one interval, a few are drawn by weight to stand for the rest, as if sampling had been slower.
// The sum for each thread and interval is always exact. The sum for each stack is exact until the
// timeline is thinned, and an estimate from then on.
class Timeline {
 public:
  // What one entry of the profile, which is a stack on a thread, counted in one interval.
  struct Cell {
    int32_t interval;  // See start_of(). It can be negative after a merge.
    LabelsId thread;
    uint32_t entry;  // Index into Profile::entries().
    Cost cost;
  };

  // Exceeded only in a profile of very many threads, since each thread keeps a cell.
  static constexpr size_t most_cells = size_t{1} << 18;
  static constexpr int64_t most_intervals = 4096;

  // Some samples of the profile have no time, and are in no cell.
  bool is_partial = false;
  bool is_thinned = false;

  // Here and below, times count from the profile's start. `origin` is where interval 0 begins.
  explicit Timeline(Duration interval = std::chrono::milliseconds(1), Duration origin = {});

  // Times may come in any order.
  void add(Duration time, LabelsId thread, uint32_t entry, const Values& values);
  // Doubles the intervals until they are at least this long.
  void widen_to(Duration interval);
  // Leaves at most this many cells, and one more for each thread in each interval.
  void thin(size_t cells_wanted);
  void shift(Duration later) { origin_ += later; }
  void scale_weights(double factor);
  void remove_column(size_t column) { extra_.remove_column(column); }

  bool empty() const { return cells_.empty(); }
  Duration interval() const { return interval_; }
  Duration start_of(int64_t interval) const { return origin_ + interval * interval_; }
  int64_t interval_at(Duration time) const;
  // One for each pair of interval and entry that has samples, in no particular order.
  std::span<const Cell> cells() const { return cells_; }
  // `cell` must be an element of cells().
  Values values_of(const Cell& cell) const { return extra_.with(cell.cost, &cell - cells_.data()); }

 private:
  void add_to_cell(int32_t interval, LabelsId thread, uint32_t entry, const Values& values);
  // Moves the cells to the result, which serves only to read them.
  Timeline take_cells();
  void double_intervals();
  void shrink();

  Duration interval_;
  Duration origin_;
  int64_t first_ = 0;  // The intervals in use, which always include 0.
  int64_t last_ = 0;

  std::vector<Cell> cells_;
  ExtraValues extra_;
  HashMap<std::pair<int32_t, uint32_t>, uint32_t> cell_indices_;  // By interval and entry.
  size_t cell_limit_ = most_cells;
  std::minstd_rand random_;  // With a fixed seed, so that the same samples give the same timeline.
};

}  // namespace hotline
