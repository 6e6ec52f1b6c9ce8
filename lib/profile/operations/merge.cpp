#include "profile/operations/merge.h"

#include <algorithm>

#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

std::string measure_of(const Metadata& metadata) {
  return metadata.wall ? "wall-clock time" : metadata.event;
}

double mean_period(const Profile& profile) {
  const Cost whole = profile.whole();
  return whole.samples > 0 ? whole.weight / whole.samples : 1;
}

void merge_times(Profile& profile, const Metadata& more) {
  constexpr std::chrono::system_clock::time_point unknown;
  Metadata& total = profile.metadata;
  if (more.start == unknown) return;
  if (total.start == unknown) total.start = more.start;
  const auto end = std::max(total.start + total.duration, more.start + more.duration);
  profile.move_start(std::min(total.start, more.start));
  // Ranks that ran side by side count once, and the night between two runs not at all.
  total.duration = std::min(Duration(end - total.start) - more.duration, total.duration);
  total.duration += more.duration;
}

void merge_metadata(Metadata& total, const Metadata& more) {
  if (total.event.empty()) {
    total.event = more.event;
    total.unit = more.unit;
    total.wall = more.wall;
  }
  if (total.frequency != more.frequency) total.frequency = 0;
  if (total.command != more.command) total.command.clear();
  total.owners_from_text |= more.owners_from_text;
  total.is_unfinished |= more.is_unfinished;

  Quality& quality = total.quality;
  quality.lost_samples += more.quality.lost_samples;
  quality.truncated_samples += more.quality.truncated_samples;
  quality.unnamed_samples += more.quality.unnamed_samples;
  quality.throttles += more.quality.throttles;
  quality.counted_weight += more.quality.counted_weight;
}

// A column that only some of the samples have would give wrong shares, so it is dropped.
void merge_columns(Profile& total, const Profile& more) {
  if (more.entries().empty()) return;
  for (size_t i = total.extra_columns().size(); i-- > 0;) {
    if (total.entries().empty() || !more.index_of(total.extra_columns()[i])) total.remove_column(i);
  }
  if (!total.entries().empty()) return;
  for (const Column& column : more.extra_columns()) total.add_column(column);
}

void merge_samples(Profile& total, const Profile& more, double weight_scale) {
  StackCopier copier(more, total);
  total.add_from(
      more, [&](const Profile::Entry& entry) { return copier.copy(entry); }, weight_scale);
  total.out_of_focus += {more.out_of_focus.samples, more.out_of_focus.weight * weight_scale};
}

}  // namespace

Result<void> check_same_event(const Metadata& first, const Metadata& second) {
  if (first.event.empty() || second.event.empty()) return {};
  if (measure_of(first) == measure_of(second) && first.unit == second.unit) return {};
  const auto describe = [&](const Metadata& metadata) {
    return measure_of(metadata) + (first.unit == second.unit ? "" : " (" + metadata.unit + ")");
  };
  return failure("it measures {}, but what comes before it measures {}", describe(second),
                 describe(first))
      .with_fix("Different events do not add up. Read the profiles one at a time.");
}

Result<void> merge(Profile& total, const Profile& more) {
  if (auto same = check_same_event(total.metadata, more.metadata); !same) return same;
  double weight_scale = 1;
  if (more.metadata.event.empty()) {
    weight_scale = mean_period(total) / mean_period(more);
  } else if (total.metadata.event.empty()) {
    total.scale_weights(mean_period(more) / mean_period(total));
  }
  if (total.entries().empty()) {
    total.metadata.frequency = more.metadata.frequency;
    total.metadata.command = more.metadata.command;
  }
  merge_metadata(total.metadata, more.metadata);
  merge_times(total, more.metadata);
  merge_columns(total, more);
  merge_samples(total, more, weight_scale);
  for (const auto& [process, usage] : more.processes) total.add_usage(process, usage);
  total.loops.merge(more.loops);
  for (const auto& [file, text] : more.sources)
    total.sources[file].insert(text.begin(), text.end());
  return {};
}

}  // namespace hotline
