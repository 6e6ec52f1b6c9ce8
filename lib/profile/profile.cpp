#include "profile/profile.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace hotline {
namespace {

// The index of `value` in `values`, to which it is added if it is new. `ids` holds hashes, so that
// no value is stored twice. One whose hash is taken by another moves on to the next number.
template <class Value, class Id>
Id intern_in(std::vector<Value>& values, HashMap<size_t, Id>& ids, const Value& value) {
  for (size_t key = absl::HashOf(value);; ++key) {
    const auto [found, is_new] = ids.try_emplace(key, static_cast<Id>(values.size()));
    if (is_new) values.push_back(value);
    if (is_new || values[static_cast<size_t>(found->second)] == value) return found->second;
  }
}

}  // namespace

FrameId Profile::intern(const Frame& frame) { return intern_in(frames_, frame_ids_, frame); }

LabelsId Profile::intern(const Labels& labels) { return intern_in(labels_, labels_ids_, labels); }

// The new part of a stack is a run of nodes, each right after its caller. Those are found by their
// position, so the index holds one node per distinct stack at most, not one per frame.
StackId Profile::extend(StackId caller, FrameId callee) {
  const Node node{caller, callee};
  const size_t next = static_cast<size_t>(caller) + 1;
  if (next == nodes_.size()) {
    nodes_.push_back(node);
    return static_cast<StackId>(next);
  }
  if (nodes_[next] == node) return static_cast<StackId>(next);

  const auto [found, is_new] = stack_ids_.try_emplace(node, static_cast<StackId>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return found->second;
}

uint32_t Profile::add_to_entry(StackId stack, LabelsId labels, Cost cost) {
  auto index = static_cast<uint32_t>(entries_.size());
  if (!keeps_order) index = entry_indices_.try_emplace({stack, labels}, index).first->second;
  if (index == entries_.size()) entries_.push_back({stack, labels, {}});
  entries_[index].cost += cost;
  total_ += cost;
  return index;
}

void Profile::add(StackId stack, LabelsId labels, Cost cost) {
  add_to_entry(stack, labels, cost);
  timeline_.is_partial = true;
}

uint32_t Profile::add(StackId stack, LabelsId labels, const Values& values,
                      std::optional<Duration> time) {
  const uint32_t entry = add_to_entry(stack, labels, values.cost);
  extra_.add(entry, values);
  if (time) {
    timeline_.add(std::max(*time, Duration::zero()), labels, entry, values);
  } else {
    timeline_.is_partial = true;
  }
  return entry;
}

void Profile::add_from(const Profile& source,
                       const std::function<std::optional<Key>(const Entry&)>& key_of,
                       double weight_scale) {
  std::vector<std::optional<size_t>> source_columns;
  source_columns.reserve(extra_columns_.size());
  for (const Column& column : extra_columns_) source_columns.push_back(source.index_of(column));
  const auto converted = [&](const Values& values) {
    Values result{{values.cost.samples, values.cost.weight * weight_scale}};
    for (size_t i = 0; i < source_columns.size(); ++i) {
      if (source_columns[i]) result.extra[i] = values.extra[*source_columns[i]];
    }
    return result;
  };

  const Timeline& times = source.timeline_;
  const bool maps_entries = !times.empty() || !source.memory.empty();
  std::vector<std::optional<uint32_t>> new_entries(maps_entries ? source.entries_.size() : 0);
  for (size_t i = 0; i < source.entries_.size(); ++i) {
    const Entry& entry = source.entries_[i];
    const std::optional<Key> key = key_of(entry);
    if (!key) continue;
    const Values values = converted(source.values_of(entry));
    const uint32_t index = add_to_entry(key->stack, key->labels, values.cost);
    extra_.add(index, values);
    timeline_.is_partial |= times.is_partial;
    if (maps_entries) new_entries[i] = index;
  }
  add_memory(source.memory, [&](uint32_t entry) { return new_entries[entry]; });
  if (times.empty()) return;

  // The two timelines' intervals need not line up, so a cell goes where its middle falls.
  const Duration to_middle = align_timeline_with(source) + times.interval() / 2;
  for (const Timeline::Cell& cell : times.cells()) {
    const std::optional<uint32_t> entry = new_entries[cell.entry];
    if (!entry) continue;
    timeline_.add(times.start_of(cell.interval) + to_middle, entries_[*entry].labels, *entry,
                  converted(times.values_of(cell)));
  }
}

void Profile::add_memory(const MemorySeriesMap& source,
                         const std::function<std::optional<uint32_t>(uint32_t)>& entry_of) {
  for (const auto& [id, series] : source) {
    for (const MemorySeries::Snapshot& snapshot : series.snapshots()) {
      MemorySeries::Snapshot copy{snapshot.time, snapshot.span};
      for (const auto& [holder, bytes] : snapshot.holdings) {
        if (const auto entry = entry_of(holder)) copy.holdings.push_back({*entry, bytes});
      }
      if (!copy.holdings.empty()) memory[id].add(std::move(copy));
    }
  }
}

Duration Profile::align_timeline_with(const Profile& source) {
  const Timeline& times = source.timeline_;
  const Duration offset = source.metadata.start - metadata.start;
  if (timeline_.empty()) {
    const bool is_partial = timeline_.is_partial;
    timeline_ = Timeline(times.interval(), times.start_of(0) + offset);
    timeline_.is_partial = is_partial;
  }
  timeline_.widen_to(times.interval());
  timeline_.is_thinned |= times.is_thinned;
  return offset;
}

Profile Profile::without_samples() const {
  Profile result;
  result.metadata = metadata;
  result.sources = sources;
  result.processes = processes;
  result.loops = loops;
  result.out_of_focus = out_of_focus;
  result.keeps_order = keeps_order;
  result.extra_columns_ = extra_columns_;
  return result;
}

void Profile::scale_weights(double factor) {
  for (Entry& entry : entries_) entry.cost.weight *= factor;
  total_.weight *= factor;
  out_of_focus.weight *= factor;
  timeline_.scale_weights(factor);
}

void Profile::add_usage(const Labels& process, const ProcessUsage& usage) {
  constexpr size_t most_processes = 8192;
  processes[process].merge(usage);
  if (processes.size() <= most_processes) return;
  std::vector<decltype(processes)::iterator> all;
  all.reserve(processes.size());
  for (auto each = processes.begin(); each != processes.end(); ++each) all.push_back(each);
  std::ranges::sort(all, {}, [](const auto& each) { return each->second.lifetime().length(); });
  for (const auto& each : std::span(all).first(all.size() / 4)) processes.erase(each);
}

MemoryHistory Profile::resident_memory() const {
  std::vector<const MemoryHistory*> parts;
  parts.reserve(processes.size());
  for (const auto& [process, usage] : processes) parts.push_back(&usage.memory);
  return MemoryHistory::sum_of(parts);
}

size_t Profile::add_column(Column column) {
  if (extra_columns_.size() == most_extra_columns) throw std::length_error("too many columns");
  extra_columns_.push_back(std::move(column));
  return extra_columns_.size() - 1;
}

void Profile::remove_column(size_t index) {
  extra_columns_.erase(extra_columns_.begin() + static_cast<ptrdiff_t>(index));
  extra_.remove_column(index);
  timeline_.remove_column(index);
}

std::optional<size_t> Profile::index_of(const Column& column) const {
  const auto found = std::ranges::find(extra_columns_, column);
  if (found == extra_columns_.end()) return std::nullopt;
  return found - extra_columns_.begin();
}

void Profile::move_start(std::chrono::system_clock::time_point start) {
  timeline_.shift(metadata.start - start);
  metadata.start = start;
}

Values Profile::total_values() const {
  Values total;
  for (const Entry& entry : entries_) total += values_of(entry);
  return total;
}

std::vector<FrameId> Profile::frames_of(StackId stack) const {
  std::vector<FrameId> path;
  for (; stack != StackId::Empty; stack = caller_of(stack)) path.push_back(leaf_of(stack));
  std::ranges::reverse(path);
  return path;
}

double Profile::count_of(double weight) const {
  const Cost all = whole();
  return all.weight > 0 ? weight / (all.weight / all.samples) : 0;
}

bool Profile::has_fractions() const {
  const auto is_fraction = [](Cost cost) { return cost.samples != std::floor(cost.samples); };
  return is_fraction(out_of_focus) || std::ranges::any_of(entries_, is_fraction, &Entry::cost);
}

std::vector<bool> stacks_through(const Profile& profile,
                                 const std::function<bool(const Frame&)>& is_wanted) {
  std::vector<bool> frames(profile.frames().size());
  std::transform(profile.frames().begin(), profile.frames().end(), frames.begin(), is_wanted);
  std::vector<bool> stacks(profile.stack_count());
  if (std::ranges::count(frames, true) == 0) return stacks;
  for (size_t id = 1; id < stacks.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    stacks[id] = stacks[static_cast<size_t>(profile.caller_of(stack))] ||
                 frames[static_cast<size_t>(profile.leaf_of(stack))];
  }
  return stacks;
}

bool is_asleep(const Profile& profile, StackId stack) {
  return stack != StackId::Empty &&
         is_marker(profile.frame(profile.leaf_of(stack)), markers::off_cpu);
}

}  // namespace hotline
