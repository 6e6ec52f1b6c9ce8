#include "report/diff/renaming.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "base/text.h"

namespace hotline {
namespace {

// What each name holds, such as functions, and how much each of them counts.
using Items = std::map<std::string_view, double>;
using Contents = std::map<std::string_view, Items>;

// The functions in each place count by their samples. Otherwise the many that a run happens to
// catch once, at its start or in the kernel, would make two runs of one program look unlike.
// `place_of` is called for callers first, and gives an empty name for a frame that is in no place.
Contents functions_by(const Profile& profile, const auto& place_of) {
  std::vector<double> weights(profile.stack_count());
  for (const Profile::Entry& entry : profile.entries()) {
    weights[static_cast<size_t>(entry.stack)] += entry.cost.weight;
  }
  for (size_t id = weights.size() - 1; id > 0; --id) {
    weights[static_cast<size_t>(profile.caller_of(static_cast<StackId>(id)))] += weights[id];
  }
  Contents contents;
  for (size_t id = 1; id < weights.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    const std::string_view place = place_of(stack, frame);
    if (place.empty()) continue;
    Items& items = contents[place];
    if (frame.kind != FrameKind::Root && weights[id] > 0) items[frame.name] += weights[id];
  }
  return contents;
}

// A program holds the functions that run under it.
Contents programs_of(const Profile& profile) {
  std::vector<std::string_view> programs(profile.stack_count());
  return functions_by(profile, [&](StackId stack, const Frame& frame) {
    return programs[static_cast<size_t>(stack)] =
               frame.kind == FrameKind::Root
                   ? std::string_view(frame.name)
                   : programs[static_cast<size_t>(profile.caller_of(stack))];
  });
}

// A library's Python modules are named by their files, and need no pairing of their own.
Contents binaries_of(const Profile& profile) {
  Contents contents = functions_by(
      profile, [](StackId, const Frame& frame) -> std::string_view { return frame.module; });
  for (const Frame& frame : profile.frames()) {
    if (frame.kind == FrameKind::Interpreted && !frame.mine) contents.erase(frame.module);
  }
  return contents;
}

// A file holds functions and lines of source. Only the user's files are listed: a library's that
// has a few samples in one run and none in the other has not been renamed.
Contents files_of(const Profile& profile) {
  Contents contents;
  for (const Frame& frame : profile.frames()) {
    if (frame.mine && !frame.file.empty()) contents[frame.file][frame.name] = 1;
  }
  for (const auto& [file, text] : profile.sources) {
    const auto found = contents.find(file);
    if (found == contents.end()) continue;
    for (const std::string& line : text | std::views::values) found->second[trim(line)] = 1;
    found->second.erase("");
  }
  return contents;
}

double total_of(const Items& items) {
  const auto weights = items | std::views::values;
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

// How much they have in common, a name that is gone, and a name that is new.
using LikePair = std::tuple<double, std::string_view, std::string_view>;

// Two names are alike if at least half of what one holds is in the other too.
std::vector<LikePair> like_pairs(const Contents& before, const Contents& after) {
  // What very many places hold, such as "<module>" or "else:", tells none from the others.
  constexpr size_t most_holders = 16;
  constexpr double half = 0.49;  // A sum of shares can fall just short by rounding.
  // By item: the new names that hold it, and its share of each.
  std::map<std::string_view, std::vector<std::pair<std::string_view, double>>> new_holders;
  for (const auto& [name, items] : after) {
    if (before.contains(name)) continue;
    const double total = total_of(items);
    for (const auto& [item, weight] : items) new_holders[item].emplace_back(name, weight / total);
  }
  std::vector<LikePair> pairs;
  for (const auto& [name, items] : before) {
    if (after.contains(name)) continue;
    const double total = total_of(items);
    std::map<std::string_view, std::pair<double, double>> shared;  // Of the old and the new.
    for (const auto& [item, weight] : items) {
      const auto holders = new_holders.find(item);
      if (holders == new_holders.end() || holders->second.size() > most_holders) continue;
      for (const auto& [holder, share] : holders->second) {
        shared[holder].first += weight / total;
        shared[holder].second += share;
      }
    }
    for (const auto& [holder, shares] : shared) {
      const auto [of_old, of_new] = shares;
      if (std::max(of_old, of_new) > half) pairs.emplace_back(of_old + of_new, name, holder);
    }
  }
  return pairs;
}

StringMap<std::string> renamed(const Contents& before, const Contents& after) {
  std::vector<LikePair> pairs = like_pairs(before, after);
  std::ranges::sort(pairs, std::greater());
  StringMap<std::string> names;
  std::set<std::string_view> taken;
  for (const auto& [count, old_name, new_name] : pairs) {
    if (!names.contains(old_name) && taken.insert(new_name).second)
      names.emplace(old_name, new_name);
  }
  return names;
}

}  // namespace

Renaming::Renaming(const Profile& before, const Profile& after)
    : files_(renamed(files_of(before), files_of(after))),
      modules_(renamed(binaries_of(before), binaries_of(after))),
      programs_(renamed(programs_of(before), programs_of(after))) {}

Frame Renaming::applied_to(Frame frame) const {
  const auto rename = [](std::string& name, const StringMap<std::string>& names) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  };
  rename(frame.file, files_);
  rename(frame.module, modules_);
  if (frame.kind == FrameKind::Root) rename(frame.name, programs_);
  return frame;
}

}  // namespace hotline
