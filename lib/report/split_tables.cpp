#include "report/split_tables.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

constexpr size_t most_tables = 32;

struct SplitPart {
  std::string name;
  std::vector<const Profile::Entry*> entries;
  Cost cost;
};

// The heaviest, in the order of their names.
std::vector<SplitPart> heaviest_parts(std::map<std::string, SplitPart> by_name) {
  std::vector<SplitPart> parts;
  parts.reserve(by_name.size());
  for (auto& [name, part] : by_name) parts.emplace_back(std::move(part)).name = name;
  std::ranges::sort(parts, std::greater(), [](const SplitPart& part) { return part.cost.weight; });
  parts.resize(std::min(parts.size(), most_tables));
  // Shorter names first, so that rank 9 comes before rank 10.
  std::ranges::sort(parts, {}, [](const SplitPart& part) {
    return std::pair(part.name.size(), std::string_view(part.name));
  });
  return parts;
}

}  // namespace

std::string split_tables_text(const Profile& profile, size_t depth,
                              const std::function<std::string(const Profile&)>& text_of,
                              const TextStyle& style) {
  std::map<std::string, SplitPart> by_name;
  HashSet<FrameId> markers;
  for (const Profile::Entry& entry : profile.entries()) {
    const std::vector<FrameId> frames = profile.frames_of(entry.stack);
    const size_t first = profile.frame(frames.front()).kind == FrameKind::Root ? 1 : 0;
    std::string name;
    for (const FrameId marker : std::span(frames).subspan(first, depth)) {
      markers.insert(marker);
      name += frame_text(profile.frame(marker)) + ' ';
    }
    by_name[name].entries.push_back(&entry);
    by_name[name].cost += entry.cost;
  }

  const size_t count = by_name.size();
  std::string text;
  for (const auto& [name, entries, cost] : heaviest_parts(std::move(by_name))) {
    Profile part;
    part.out_of_focus = profile.whole() + Cost{-cost.samples, -cost.weight};
    StackCopier copier(profile, part, [&](FrameId id) {
      return markers.contains(id) ? std::vector<Frame>() : std::vector{profile.frame(id)};
    });
    for (const Profile::Entry* entry : entries)
      part.add(copier.copy(entry->stack), LabelsId::None, entry->cost);
    text += fmt::format("\n{}{}\n{}", style.paint(Tone::Strong, name),
                        percent(share_of(profile, cost.weight)), text_of(part));
  }
  if (count <= most_tables) return text;
  return text +
         fmt::format("\n... and {} lighter. --focus chooses stacks, and --by compares all parts.\n",
                     count - most_tables);
}

}  // namespace hotline
