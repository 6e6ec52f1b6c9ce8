#include "recorder/profile_builder.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// Replacing placeholders copies the profile, so it waits until there are this many and the profile
// has doubled. That bounds both the time and the memory that they cost.
constexpr size_t placeholders_worth_replacing = 10'000;

// No real file's name has a NUL in it.
std::string placeholder_key(const NamedFrame& named) {
  return fmt::format("{}{}", '\0', fmt::ptr(named.late_name.get()));
}

bool awaits_name(const NamedFrame& named) { return named.late_name && !*named.late_name; }

// The frame itself, or the inline chain that it has turned out to be.
std::span<const SharedFrame> meaning_of(const SharedFrame& named) {
  if (named->late_name && *named->late_name) return **named->late_name;
  return {&named, 1};
}

bool is_user_space_code(const Call& call) {
  return call.language != Language::Kernel && call.language != Language::Marker;
}

// Internal frames are hidden unless the thread has nothing else to show, as in an interpreter that
// starts up or shuts down. Returns where such a thread's frames begin, or else the end.
size_t first_shown_internal(std::span<const Stack> frames) {
  for (size_t i = frames.size(); i > 0; --i) {
    const NamedFrame& named = *frames[i - 1]->frame;
    if (named.frame.kind == FrameKind::Root || named.is_marker(markers::meanwhile)) return i;
    const bool says_nothing = named.call->internal || named.frame.kind == FrameKind::Kernel ||
                              named.is_marker(markers::truncated) ||
                              named.is_marker(markers::kernel);
    if (!says_nothing) break;
  }
  return frames.size();
}

}  // namespace

ProfileBuilder::ProfileBuilder(Timestamp start, Duration period, bool keeps_internals,
                               std::span<const Column> columns)
    : start_(start), keeps_internals_(keeps_internals) {
  profile_.set_timeline(Timeline(period));
  for (const Column& column : columns) profile_.add_column(column);
}

const ProfileBuilder::Entered& ProfileBuilder::entered_as(const Stack& stack) {
  return entered_.get(stack, [&] { return enter(stack); });
}

LabelsId ProfileBuilder::labels_of(const std::shared_ptr<const ObservedThread>& thread) {
  return labels_ids_.get(thread, [&] { return profile_.intern(thread->labels); });
}

void ProfileBuilder::add(const Observation& observation) {
  const Entered& entered = entered_as(observation.stack);
  const LabelsId labels = labels_of(observation.thread);
  const Duration moment = observation.time - observation.age - start_;
  if (observation.kind == Observation::Kind::Slept) {
    add_sleep(entered.id, labels, observation.values, moment);
  } else {
    profile_.add(entered.id, labels, observation.values, moment);
  }

  const double samples = observation.values.cost.samples;
  if (entered.is_truncated) {
    profile_.metadata.quality.truncated_samples += static_cast<uint64_t>(samples);
  }
  if (entered.leaf) count_if_unnamed(entered.leaf, samples);
  if (placeholders_.size() >= placeholders_worth_replacing &&
      profile_.stack_count() > 2 * stacks_after_replacing_) {
    replace_placeholders(/*is_last_time=*/false);
  }
}

// A sleep is reported at its end, and belongs to all the intervals that it lasted through.
void ProfileBuilder::add_sleep(StackId stack, LabelsId labels, Values values, Duration end) {
  const double period = values.cost.weight / values.cost.samples;
  const double step =
      std::ceil(static_cast<double>(profile_.timeline().interval().count()) / period / 2);
  while (values.cost.samples > step) {
    const Cost part{step, std::round(step * period)};
    profile_.add(stack, labels, {part}, end - Duration(std::llround(part.weight / 2)));
    values.cost += {-part.samples, -part.weight};
    end -= Duration(std::llround(part.weight));
  }
  profile_.add(stack, labels, values, end - Duration(std::llround(values.cost.weight / 2)));
}

void ProfileBuilder::add_usage(const Labels& process, const ProcessUsage& usage) {
  if (!usage.memory.readings().empty()) profile_.add_usage(process, usage);
}

void ProfileBuilder::add_memory(uint64_t id, const MemoryAccount::Series& series) {
  for (const auto& [time, span, holdings] : series.snapshots()) {
    MemorySeries::Snapshot snapshot{time, span};
    for (const auto& [holder, bytes] : holdings) {
      const Profile::Key key{entered_as(holder.stack).id, labels_of(holder.thread)};
      snapshot.holdings.push_back({profile_.entry_for(key), bytes});
    }
    profile_.memory[id].add(std::move(snapshot));
  }
}

ProfileBuilder::Entered ProfileBuilder::enter(const Stack& stack) {
  const std::vector<Stack> frames = frames_of(stack);
  const size_t internals_from = keeps_internals_ ? 0 : first_shown_internal(frames);
  Entered entered{.is_truncated = stack->is_truncated};
  for (size_t i = 0; i < frames.size(); ++i) {
    for (const SharedFrame& named : meaning_of(frames[i]->frame)) {
      if (named->call->internal && i < internals_from) continue;
      entered.id = profile_.extend(entered.id, frame_id(named));
      if (is_user_space_code(*named->call)) entered.leaf = named;
    }
  }
  return entered;
}

FrameId ProfileBuilder::frame_id(const SharedFrame& named) {
  return frame_ids_.get(named, [&] {
    keep_source(*named);
    if (!awaits_name(*named)) return profile_.intern(named->frame);
    Frame placeholder = named->frame;
    placeholder.file = placeholder_key(*named);
    placeholders_.try_emplace(placeholder.file, named);
    return profile_.intern(placeholder);
  });
}

void ProfileBuilder::keep_source(const NamedFrame& named) {
  const SourceExcerpt& excerpt = named.source;
  if (excerpt.first_line == 0) return;
  ShownFile& shown = shown_files_[named.frame.file];
  if (shown.paths.insert(named.frame.path).second) shown.text_hashes.insert(excerpt.file_hash);
  if (shown.text_hashes.size() > 1) {
    profile_.sources.erase(named.frame.file);
    return;
  }

  SourceText& kept = profile_.sources[named.frame.file];
  if (excerpt.function_heading) {
    kept.try_emplace(named.frame.function_line, *excerpt.function_heading);
  }
  std::string_view rest = excerpt.lines;
  for (uint32_t number = excerpt.first_line; !rest.empty(); ++number) {
    kept.try_emplace(number, take_until(rest, '\n'));
  }
}

void ProfileBuilder::count_if_unnamed(const SharedFrame& leaf, double samples) {
  if (awaits_name(*leaf)) {
    placeholders_.at(placeholder_key(*leaf)).leaf_samples += samples;
  } else if (!meaning_of(leaf).back()->call->named) {
    profile_.metadata.quality.unnamed_samples += static_cast<uint64_t>(samples);
  }
}

void ProfileBuilder::replace_placeholders(bool is_last_time) {
  const auto is_named = [](const auto& entry) { return !awaits_name(*entry.second.named); };
  for (const auto& [named, leaf_samples] :
       placeholders_ | std::views::filter(is_named) | std::views::values) {
    count_if_unnamed(named, leaf_samples);
    for (const SharedFrame& each : meaning_of(named)) keep_source(*each);
  }
  profile_ = replace_frames(profile_, [&](FrameId id) -> std::vector<Frame> {
    const auto found = placeholders_.find(profile_.frame(id).file);
    if (found == placeholders_.end() || (!is_last_time && awaits_name(*found->second.named))) {
      return {profile_.frame(id)};
    }
    std::vector<Frame> frames;
    for (const SharedFrame& each : meaning_of(found->second.named)) {
      if (keeps_internals_ || !each->call->internal) frames.push_back(each->frame);
    }
    return frames;
  });
  std::erase_if(placeholders_, is_named);

  // The profile's ids have changed.
  entered_.clear();
  frame_ids_.clear();
  labels_ids_.clear();
  stacks_after_replacing_ = profile_.stack_count();
}

Profile ProfileBuilder::finish() && {
  if (!placeholders_.empty()) replace_placeholders(/*is_last_time=*/true);
  return std::move(profile_);
}

}  // namespace hotline
