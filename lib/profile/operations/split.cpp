#include "profile/operations/split.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// Counts the truncated and the unnamed samples from the stacks themselves.
Quality quality_of_stacks(const Profile& profile) {
  struct Flaws {
    bool truncated = false;
    bool unnamed = false;
  };
  std::vector<Flaws> flaws(profile.stack_count());
  for (size_t id = 1; id < flaws.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    flaws[id] = flaws[static_cast<size_t>(profile.caller_of(stack))];
    flaws[id].truncated |= is_marker(frame, markers::truncated);
    if (frame.kind == FrameKind::Native || frame.kind == FrameKind::Jit) {
      flaws[id].unnamed = frame.name.starts_with('[');
    } else if (frame.kind == FrameKind::Interpreted) {
      flaws[id].unnamed = false;
    }
  }
  Quality quality;
  for (const Profile::Entry& entry : profile.entries()) {
    const auto [truncated, unnamed] = flaws[static_cast<size_t>(entry.stack)];
    const auto samples = static_cast<uint64_t>(entry.cost.samples);
    if (truncated) quality.truncated_samples += samples;
    if (unnamed) quality.unnamed_samples += samples;
  }
  return quality;
}

Quality quality_of_part(const Profile& part, const Profile& whole) {
  Quality quality = quality_of_stacks(part);
  const double share = part.total().samples / std::max(whole.total().samples, 1.0);
  for (const auto figure :
       {&Quality::lost_samples, &Quality::throttles, &Quality::counted_weight}) {
    quality.*figure = std::llround(share * static_cast<double>(whole.metadata.quality.*figure));
  }
  return quality;
}

// `is_chosen` is indexed by LabelsId.
Profile part_with(const std::vector<bool>& is_chosen, const Profile& whole) {
  Profile part;
  part.metadata = whole.metadata;
  for (const Column& column : whole.extra_columns()) part.add_column(column);
  StackCopier copier(whole, part);
  part.add_from(whole, [&](const Profile::Entry& entry) -> std::optional<Profile::Key> {
    if (!is_chosen[static_cast<size_t>(entry.labels)]) return std::nullopt;
    return copier.copy(entry);
  });
  part.metadata.quality = quality_of_part(part, whole);
  for (const Frame& frame : part.frames()) {
    const auto text = whole.sources.find(frame.file);
    if (text != whole.sources.end()) part.sources.insert(*text);
  }
  return part;
}

}  // namespace

ProfileParts split_profile(const Profile& profile,
                           const std::function<std::string(const Labels&)>& part_of) {
  std::map<std::string, std::vector<bool>> labels_of_part;
  std::vector<bool> is_seen(profile.labels_count());
  for (const Profile::Entry& entry : profile.entries()) {
    const auto labels = static_cast<size_t>(entry.labels);
    if (is_seen[labels]) continue;
    is_seen[labels] = true;
    const std::string name = part_of(profile.labels(entry.labels));
    if (name.empty()) continue;
    labels_of_part.try_emplace(name, is_seen.size()).first->second[labels] = true;
  }
  ProfileParts parts;
  for (const auto& [name, labels] : labels_of_part) parts.emplace(name, part_with(labels, profile));
  return parts;
}

}  // namespace hotline
