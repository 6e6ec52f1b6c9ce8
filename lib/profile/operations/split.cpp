#include "profile/operations/split.h"

#include <optional>
#include <vector>

#include "profile/operations/gaps.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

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
  part.loops = whole.loops.restricted_to(part.frames());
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
  for (const auto& [process, usage] : profile.processes) {
    const auto part = parts.find(part_of(process));
    if (part != parts.end()) part->second.processes.emplace(process, usage);
  }
  return parts;
}

}  // namespace hotline
