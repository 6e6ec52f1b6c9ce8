#include "profile/operations/value_choice.h"

#include <fmt/format.h>

#include "base/text.h"
#include "profile/operations/gaps.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// Without the old event's columns and its account of losses.
Profile empty_view_of(const Profile& profile, const Column& column) {
  Profile view;
  view.metadata = profile.metadata;
  view.metadata.event = column.type;
  view.metadata.unit = column.unit;
  view.metadata.wall = false;
  view.metadata.quality = {};
  view.sources = profile.sources;
  view.processes = profile.processes;
  return view;
}

Error no_such_value(const Profile& profile, std::string_view name) {
  std::vector<std::string> names;
  if (!profile.metadata.event.empty()) names.push_back(printable(profile.metadata.event));
  for (const Column& column : profile.extra_columns()) {
    if (profile.index_of(samples_column_of(column.type))) names.push_back(printable(column.type));
  }
  if (!profile.memory.empty()) names.push_back(memory_column().type);
  return failure("the profile has no value '{}'", printable(name))
      .with_fix(
          fmt::format("{}`hotline record -e cycles,instructions` samples several events.",
                      names.empty() ? "" : fmt::format("It has {}. ", fmt::join(names, ", "))));
}

}  // namespace

Result<Profile> with_memory_as_weight(const Profile& profile) {
  if (shows_memory(profile.metadata)) return profile;
  const MemoryPeak peak = peak_of(profile.memory);
  if (peak.bytes == 0) {
    return failure("the profile has no snapshot of memory")
        .with_fix(
            "Record with `hotline record --memory`, or with `memory = true` in the daemon, and "
            "read the .pb.gz file.");
  }
  Profile view = empty_view_of(profile, memory_column());
  view.metadata.frequency = 0;
  view.metadata.peak_time = peak.time;
  StackCopier copier(profile, view);
  for (const MemorySeries::Snapshot* snapshot : peak.snapshots) {
    for (const auto& [entry, bytes] : snapshot->holdings) {
      const auto [stack, labels] = copier.copy(profile.entries()[entry]);
      view.add(stack, labels, Cost{static_cast<double>(bytes), static_cast<double>(bytes)});
    }
  }
  return view;
}

Result<Profile> with_value_as_weight(const Profile& profile, std::string_view name) {
  if (name == profile.metadata.event) return profile;
  if (name == memory_column().type) return with_memory_as_weight(profile);
  const std::span<const Column> columns = profile.extra_columns();
  const auto column = std::ranges::find(columns, name, &Column::type);
  const std::optional<size_t> samples = profile.index_of(samples_column_of(name));
  if (column == columns.end() || !samples) return no_such_value(profile, name);

  const auto weight = static_cast<size_t>(column - columns.begin());
  Profile view = empty_view_of(profile, *column);
  view.keeps_order = profile.keeps_order;
  StackCopier copier(profile, view);
  const auto add = [&](const Profile::Entry& entry, const Values& values,
                       std::optional<Duration> time) {
    if (values.extra[weight] <= 0) return;
    const auto [stack, labels] = copier.copy(entry);
    view.add(stack, labels, {{std::max(values.extra[*samples], 1.0), values.extra[weight]}}, time);
  };
  // A thinned timeline has only estimates, so the exact totals go before the times.
  const Timeline& times = profile.timeline();
  if (times.empty() || times.is_partial || times.is_thinned) {
    for (const Profile::Entry& entry : profile.entries()) {
      add(entry, profile.values_of(entry), std::nullopt);
    }
  } else {
    view.set_timeline(Timeline(times.interval(), times.start_of(0)));
    for (const Timeline::Cell& cell : times.cells()) {
      add(profile.entries()[cell.entry], times.values_of(cell), times.start_of(cell.interval));
    }
  }
  if (view.entries().empty()) {
    return failure("the profile has no sample of {}", printable(name))
        .with_fix("That event did not occur, or too seldom. Record for longer.");
  }
  view.metadata.quality = quality_of_part(view, Profile());
  return view;
}

}  // namespace hotline
