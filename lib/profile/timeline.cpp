#include "profile/timeline.h"

#include <algorithm>

namespace hotline {
namespace {

// A short run needs few intervals, and its file stays small. A long one gets more, so that an
// episode of a few seconds still shows in an hour.
int64_t interval_limit(Duration interval) {
  return interval < std::chrono::seconds(1) ? 256 : Timeline::most_intervals;
}

// A slot is one thread in one interval. Thinning works within slots, and leaves each a cell.
std::pair<int32_t, LabelsId> slot_of(const Timeline::Cell& cell) {
  return {cell.interval, cell.thread};
}

template <class KeyOf>
size_t count_distinct(std::span<const Timeline::Cell> cells, KeyOf key_of) {
  HashSet<decltype(key_of(cells.front()))> keys;
  for (const Timeline::Cell& cell : cells) keys.insert(key_of(cell));
  return keys.size();
}

// How large a part of `total` some values are, averaged over the columns that measure something.
double share_of_total(const Values& values, const Values& total) {
  double sum = 0;
  int columns = 0;
  const auto add_column = [&](double part, double whole) {
    if (whole <= 0) return;
    sum += part / whole;
    ++columns;
  };
  add_column(values.cost.weight, total.cost.weight);
  for (size_t i = 0; i < total.extra.size(); ++i) add_column(values.extra[i], total.extra[i]);
  return columns > 0 ? sum / columns : 0;
}

}  // namespace

Timeline::Timeline(Duration interval, Duration origin)
    : interval_(std::max(interval, Duration(1))), origin_(origin) {}

void Timeline::add(Duration time, LabelsId thread, uint32_t entry, const Values& values) {
  if (cells_.size() >= cell_limit_) shrink();
  int64_t interval = interval_at(time);
  while (std::max(last_, interval) - std::min(first_, interval) >= interval_limit(interval_)) {
    double_intervals();
    interval >>= 1;
  }
  first_ = std::min(first_, interval);
  last_ = std::max(last_, interval);
  add_to_cell(static_cast<int32_t>(interval), thread, entry, values);
}

void Timeline::widen_to(Duration interval) {
  while (interval_ < interval) double_intervals();
}

void Timeline::scale_weights(double factor) {
  for (Cell& cell : cells_) cell.cost.weight *= factor;
}

int64_t Timeline::interval_at(Duration time) const {
  const int64_t towards_zero = (time - origin_) / interval_;
  return time < start_of(towards_zero) ? towards_zero - 1 : towards_zero;
}

void Timeline::add_to_cell(int32_t interval, LabelsId thread, uint32_t entry,
                           const Values& values) {
  const auto [found, is_new] = cell_indices_.try_emplace({interval, entry}, cells_.size());
  if (is_new) cells_.push_back({interval, thread, entry, {}});
  cells_[found->second].cost += values.cost;
  extra_.add(found->second, values);
}

Timeline Timeline::take_cells() {
  Timeline taken;
  taken.cells_ = std::exchange(cells_, {});
  taken.extra_ = std::exchange(extra_, {});
  cell_indices_.clear();
  return taken;
}

void Timeline::double_intervals() {
  interval_ *= 2;
  first_ >>= 1;  // Unlike a division, a shift rounds negative numbers down too.
  last_ >>= 1;
  const Timeline old = take_cells();
  for (const Cell& cell : old.cells_) {
    add_to_cell(cell.interval >> 1, cell.thread, cell.entry, old.values_of(cell));
  }
}

// Frees half of the room. Intervals are widened only until there is room for two cells in each
// slot, and only while that joins slots: it does not when most threads are short-lived.
void Timeline::shrink() {
  constexpr size_t cells_wanted = most_cells / 2;
  constexpr size_t most_slots = cells_wanted / 2;
  const size_t threads = count_distinct(cells_, [](const Cell& cell) { return cell.thread; });
  size_t slots = count_distinct(cells_, slot_of);
  while (slots > std::max(most_slots, 2 * threads)) {
    double_intervals();
    slots = count_distinct(cells_, slot_of);
  }
  if (cells_.size() > cells_wanted) thin(cells_wanted - std::min(slots, most_slots));
  cell_limit_ = std::max(most_cells, 2 * cells_.size());
}

// Heavy cells stay as they are. The light ones of a slot are pooled until the pool is heavy, and
// the pool goes to one of its entries, drawn by weight. Each entry thus keeps its weight on
// average.
void Timeline::thin(size_t cells_wanted) {
  is_thinned = true;
  const Timeline old = take_cells();
  Values total;
  std::vector<const Cell*> by_slot;
  by_slot.reserve(old.cells_.size());
  for (const Cell& cell : old.cells_) {
    total += old.values_of(cell);
    by_slot.push_back(&cell);
  }
  std::ranges::stable_sort(by_slot, {}, [](const Cell* cell) { return slot_of(*cell); });

  const double heavy = 1 / static_cast<double>(cells_wanted);
  Values pool;
  const Cell* drawn = nullptr;
  const auto close_pool = [&] {
    if (drawn != nullptr) add_to_cell(drawn->interval, drawn->thread, drawn->entry, pool);
    pool = {};
    drawn = nullptr;
  };
  for (const Cell* cell : by_slot) {
    if (drawn != nullptr && slot_of(*drawn) != slot_of(*cell)) close_pool();
    const Values values = old.values_of(*cell);
    const double share = share_of_total(values, total);
    if (share >= heavy) {
      add_to_cell(cell->interval, cell->thread, cell->entry, values);
      continue;
    }
    pool += values;
    const double pooled = share_of_total(pool, total);
    const double draw = std::uniform_real_distribution<>()(random_);
    if (drawn == nullptr || draw * pooled < share) drawn = cell;
    if (pooled >= heavy) close_pool();
  }
  close_pool();
}

}  // namespace hotline
