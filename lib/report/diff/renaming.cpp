#include "report/diff/renaming.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"

namespace hotline {
namespace {

// What each name holds: functions, and lines of source.
using Contents = std::map<std::string_view, std::set<std::string_view>>;

Contents contents_by(const Profile& profile, std::string Frame::* place) {
  Contents contents;
  for (const Frame& frame : profile.frames()) {
    if (!(frame.*place).empty()) contents[frame.*place].insert(frame.name);
  }
  for (const auto& [file, text] : profile.sources) {
    const auto found = contents.find(file);
    if (found == contents.end()) continue;
    for (const std::string& line : text | std::views::values) found->second.insert(trim(line));
    found->second.erase("");
  }
  return contents;
}

// A program holds the functions that run under it.
Contents contents_of_programs(const Profile& profile) {
  Contents contents;
  std::vector<std::set<std::string_view>*> program_of(profile.stack_count());
  for (size_t id = 1; id < program_of.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    program_of[id] = frame.kind == FrameKind::Root
                         ? &contents[frame.name]
                         : program_of[static_cast<size_t>(profile.caller_of(stack))];
    if (frame.kind != FrameKind::Root && program_of[id] != nullptr)
      program_of[id]->insert(frame.name);
  }
  return contents;
}

// How much they have in common, a name that is gone, and a name that is new.
using LikePair = std::tuple<size_t, std::string_view, std::string_view>;

std::vector<LikePair> like_pairs(const Contents& before, const Contents& after) {
  // What very many places hold, such as "<module>" or "else:", tells none from the others.
  constexpr size_t most_holders = 16;
  std::map<std::string_view, std::vector<std::string_view>> new_holders;
  for (const auto& [name, items] : after) {
    if (before.contains(name)) continue;
    for (const std::string_view item : items) new_holders[item].push_back(name);
  }
  std::vector<LikePair> pairs;
  for (const auto& [name, items] : before) {
    if (after.contains(name)) continue;
    std::map<std::string_view, size_t> shared;
    for (const std::string_view item : items) {
      const auto holders = new_holders.find(item);
      if (holders == new_holders.end() || holders->second.size() > most_holders) continue;
      for (const std::string_view holder : holders->second) ++shared[holder];
    }
    for (const auto& [holder, count] : shared) {
      if (2 * count >= std::min(items.size(), after.at(holder).size()))
        pairs.emplace_back(count, name, holder);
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

// A library's file that has a few samples in one run and none in the other has not been renamed.
Contents files_of(const Profile& profile) {
  Contents contents = contents_by(profile, &Frame::file);
  std::set<std::string_view> own;
  for (const Frame& frame : profile.frames()) {
    if (frame.mine) own.insert(frame.file);
  }
  std::erase_if(contents, [&](const auto& file) { return !own.contains(file.first); });
  return contents;
}

// Python's modules are named by their files, and need no pairing of their own.
Contents binaries_of(const Profile& profile) {
  Contents contents = contents_by(profile, &Frame::module);
  for (const Frame& frame : profile.frames()) {
    if (frame.kind == FrameKind::Interpreted && !frame.mine) contents.erase(frame.module);
  }
  return contents;
}

}  // namespace

Renaming::Renaming(const Profile& before, const Profile& after)
    : files_(renamed(files_of(before), files_of(after))),
      modules_(renamed(binaries_of(before), binaries_of(after))),
      programs_(renamed(contents_of_programs(before), contents_of_programs(after))) {}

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
