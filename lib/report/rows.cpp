#include "report/rows.h"

#include <algorithm>
#include <cctype>
#include <tuple>

#include <fmt/core.h>

#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

class RowTable {
 public:
  explicit RowTable(const Activities* activities = nullptr) : activities_(activities) {}

  size_t index_of(Frame frame) {
    const auto [found, is_new] = indices_.try_emplace(frame_text(frame), rows_.size());
    if (is_new) {
      rows_.push_back({std::move(frame), found->first});
      last_entries_.push_back(nullptr);
    } else if (rows_[found->second].frame.kind == FrameKind::Root) {
      rows_[found->second].frame = std::move(frame);  // A function named like the process.
    }
    return found->second;
  }

  // Call for an entry's frames from the innermost outwards.
  void add(size_t index, const Profile::Entry& entry, bool is_own, bool has_waited = false) {
    Row& row = rows_[index];
    if (is_own) row.own += entry.cost.weight;
    if (std::exchange(last_entries_[index], &entry) == &entry) return;
    row.total += entry.cost.weight;
    if (activities_ != nullptr) row.activities[(*activities_)[entry.stack]] += entry.cost.weight;
    if (has_waited) row.meanwhile += entry.cost.weight;
  }

  std::vector<Row> finish(const Profile& profile) && {
    const Profile::Entry out_of_focus{.cost = profile.out_of_focus};
    add(index_of(marker_frame(markers::filtered)), out_of_focus, true);
    std::erase_if(rows_, [](const Row& row) { return row.total == 0; });
    sort_rows(rows_, Measure::Own);
    return std::move(rows_);
  }

 private:
  const Activities* activities_;
  std::vector<Row> rows_;
  std::vector<const Profile::Entry*> last_entries_;  // So that recursion counts once.
  StringMap<size_t> indices_;
};

Frame module_of(const Frame& frame) {
  if (frame.kind == FrameKind::Marker) return frame;
  if (frame.kind == FrameKind::Root) return {.name = "[process]", .kind = FrameKind::Root};
  if (frame.kind == FrameKind::Kernel) return marker_frame(markers::kernel);
  const std::string& name = frame.module.empty() ? frame.file : frame.module;
  return name.empty() ? marker_frame(markers::unknown) : Frame{.name = name, .mine = frame.mine};
}

Frame label_frame(const Profile& profile, const Profile::Entry& entry, Label label) {
  if (entry.stack != StackId::Empty) {
    const Frame& leaf = profile.frame(profile.leaf_of(entry.stack));
    if (leaf.name == markers::filtered) return leaf;
  }
  const std::string value = value_of(label, profile.labels(entry.labels));
  return value.empty() ? marker_frame(markers::unknown) : Frame{.name = value};
}

}  // namespace

std::vector<Row> rows_by(const Profile& profile,
                         const std::function<Frame(const Frame&)>& representative,
                         const Activities* activities) {
  RowTable table(activities);
  std::vector<size_t> row_of_frame;
  row_of_frame.reserve(profile.frames().size());
  for (const Frame& frame : profile.frames()) {
    row_of_frame.push_back(table.index_of(representative(frame)));
  }
  for (const Profile::Entry& entry : profile.entries()) {
    bool is_past_meanwhile = false;
    for (StackId stack = entry.stack; stack != StackId::Empty; stack = profile.caller_of(stack)) {
      const FrameId id = profile.leaf_of(stack);
      const Frame& frame = profile.frame(id);
      const bool is_code = frame.kind != FrameKind::Root && frame.kind != FrameKind::Marker;
      table.add(row_of_frame[static_cast<size_t>(id)], entry, stack == entry.stack,
                is_past_meanwhile && is_code);
      is_past_meanwhile |= is_marker(frame, markers::meanwhile);
    }
  }
  return std::move(table).finish(profile);
}

std::vector<Row> rows_by(const Profile& profile, Grouping grouping, const Activities* activities) {
  if (grouping == Grouping::Function) return rows_by(profile, function_of, activities);
  if (grouping == Grouping::Line) return rows_by(profile, std::identity(), activities);
  std::vector<Row> rows = rows_by(profile, module_of, activities);
  std::erase_if(rows,
                [](const Row& row) { return row.frame.kind == FrameKind::Root && row.own == 0; });
  return rows;
}

std::vector<Row> rows_by(const Profile& profile, Label label) {
  RowTable table;
  for (const Profile::Entry& entry : profile.entries()) {
    table.add(table.index_of(label_frame(profile, entry, label)), entry, true);
  }
  return std::move(table).finish(profile);
}

std::vector<Row> rows_by_activity(const Profile& profile) {
  const Activities activities(profile);
  RowTable table;
  for (const std::string_view name : activity_names) table.index_of({.name = std::string(name)});
  for (const Profile::Entry& entry : profile.entries()) {
    table.add(static_cast<size_t>(activities[entry.stack]), entry, true);
  }
  return std::move(table).finish(profile);
}

Profile without_julia_primitives(const Profile& profile) {
  return replace_frames(profile, [&](FrameId id) {
    const Frame& frame = profile.frame(id);
    const bool is_operator =
        std::ranges::all_of(frame.name, [](unsigned char c) { return std::ispunct(c); });
    const bool is_primitive =
        frame.file.starts_with("julia/base/") && !frame.mine && (frame.inlined || is_operator);
    return is_primitive ? std::vector<Frame>() : std::vector{frame};
  });
}

std::string activity_note(const ActivityMix& activities) {
  std::string note;
  for (const Activity activity : activities.ranked()) {
    const double share = activities[activity] / activities.total();
    if (share >= 0.9) return std::string(name_of(activity));
    if (share < 0.1) break;
    note += fmt::format("{}{} {:.0f}%", note.empty() ? "" : ", ", name_of(activity), 100 * share);
  }
  return note;
}

bool has_meanwhile(std::span<const Row> rows) {
  return std::ranges::any_of(rows, [](const Row& row) { return row.meanwhile > 0; });
}

void sort_rows(std::vector<Row>& rows, Measure measure) {
  const Measure other = measure == Measure::Own ? Measure::Total : Measure::Own;
  std::ranges::sort(rows, {}, [&](const Row& row) {
    return std::tuple(-row.weight(measure), -row.weight(other), std::string_view(row.text));
  });
}

}  // namespace hotline
