#include "profile/operations/split.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace hotline {
namespace {

// Copies entries of one profile into another, and each stack that they share only once.
class ProfilePart {
 public:
  explicit ProfilePart(const Profile& whole) : whole_(whole) {
    part_.metadata = whole.metadata;
    part_.metadata.quality = {};
  }

  void add(const Profile::Entry& entry) {
    const Copy stack = copy_of(entry.stack);
    part_.add(stack.id, part_.intern(whole_.labels(entry.labels)), entry.cost);
    const auto samples = static_cast<uint64_t>(entry.cost.samples);
    if (stack.truncated) part_.metadata.quality.truncated_samples += samples;
    if (stack.unnamed) part_.metadata.quality.unnamed_samples += samples;
  }

  Profile finish() && {
    const double share = part_.total().samples / std::max(whole_.total().samples, 1.0);
    for (const auto figure :
         {&Quality::lost_samples, &Quality::throttles, &Quality::counted_weight}) {
      part_.metadata.quality.*figure =
          std::llround(share * static_cast<double>(whole_.metadata.quality.*figure));
    }
    return std::move(part_);
  }

 private:
  struct Copy {
    StackId id = StackId::Empty;
    bool truncated = false;
    bool unnamed = false;
  };

  Copy copy_of(StackId stack) {
    std::vector<StackId> missing;
    for (; !copies_.contains(stack); stack = whole_.caller_of(stack)) missing.push_back(stack);
    Copy copy = copies_.at(stack);
    for (; !missing.empty(); missing.pop_back()) {
      const Frame& frame = whole_.frame(whole_.leaf_of(missing.back()));
      copy.id = part_.extend(copy.id, part_.intern(frame));
      copy.truncated |= frame.kind == FrameKind::Marker && frame.name == markers::truncated;
      if (frame.kind == FrameKind::Native || frame.kind == FrameKind::Jit) {
        copy.unnamed = frame.name.starts_with('[');
      } else if (frame.kind == FrameKind::Interpreted) {
        copy.unnamed = false;
      }
      copies_.emplace(missing.back(), copy);
      if (const auto text = whole_.sources.find(frame.file); text != whole_.sources.end()) {
        part_.sources.insert(*text);
      }
    }
    return copy;
  }

  const Profile& whole_;
  Profile part_;
  HashMap<StackId, Copy> copies_{{StackId::Empty, {}}};
};

}  // namespace

ProfileParts split_profile(const Profile& profile,
                           const std::function<std::string(const Labels&)>& part_of) {
  std::map<std::string, ProfilePart> parts;
  for (const Profile::Entry& entry : profile.entries()) {
    const std::string name = part_of(profile.labels(entry.labels));
    if (!name.empty()) parts.try_emplace(name, profile).first->second.add(entry);
  }
  ProfileParts finished;
  for (auto& [name, part] : parts) finished.emplace(name, std::move(part).finish());
  return finished;
}

}  // namespace hotline
