#include "profile/loading/folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "profile/loading/window_file.h"

namespace hotline {
namespace {

// The format that keeps most comes first. No other suffix counts as an extension, so "run.0" and
// "run.1" are two profiles.
constexpr auto profile_extensions =
    std::to_array<std::string_view>({".pb.gz", ".pprof.gz", ".pprof", ".pb", ".folded",
                                     ".folded.gz", ".collapsed", ".collapsed.gz"});
constexpr auto vague_extensions =
    std::to_array<std::string_view>({".prof", ".txt", ".txt.gz", ".gz"});

bool is_passed_over(std::string_view name) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".svg", ".html", ".json.gz", ".png", ".pstats", ".tmp", ".part", ".bak", ".swp", "~"});
  return name.starts_with('.') ||
         std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

// Removes the extension, and returns its rank: the lower, the better.
size_t take_extension(std::string_view& name) {
  size_t rank = 0;
  for (const std::string_view extension : profile_extensions) {
    if (consume_suffix(name, extension)) return rank;
    ++rank;
  }
  for (const std::string_view extension : vague_extensions) {
    if (consume_suffix(name, extension)) break;
  }
  return rank;
}

struct ListedFile {
  size_t rank = 0;
  std::string path;
  WallTime written;

  auto operator<=>(const ListedFile&) const = default;
};

std::vector<FoundProfile> best_of_each(
    const std::map<std::string_view, std::set<ListedFile>>& by_stem) {
  std::vector<WindowFile> merged;
  for (const auto& [stem, files] : by_stem) {
    const auto window = WindowFile::named(stem, files.begin()->written);
    if (window && window->span.count() > 0) merged.push_back(*window);
  }

  std::vector<FoundProfile> found;
  for (const auto& [stem, files] : by_stem) {
    const ListedFile& best = *files.begin();
    FoundProfile profile{best.path, best.rank < profile_extensions.size()};
    if (const auto window = WindowFile::named(stem, best.written)) {
      const auto includes_it = [&](const WindowFile& each) { return each.includes(*window); };
      if (std::ranges::any_of(merged, includes_it)) continue;
      profile.start = window->start;
      profile.merged_span = window->span;
    }
    const auto next = std::next(files.begin());
    if (next != files.end() && next->rank < profile_extensions.size()) profile.twin = next->path;
    if (!found.empty() && found.back().start < profile.start) {
      found.back().next_start = profile.start;
    }
    found.push_back(std::move(profile));
  }
  return found;
}

// Lists one folder, and adds its subfolders to `pending`.
Result<std::vector<FoundProfile>> profiles_in(const std::string& folder,
                                              std::vector<std::string>& pending) {
  const auto names = list_directory_at(AT_FDCWD, folder);
  if (!names) return names.error();
  std::map<std::string_view, std::set<ListedFile>> by_stem;
  for (const std::string& name : *names) {
    std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
    struct stat status{};
    if (is_passed_over(name) || ::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) pending.push_back(path);
    // Links to files are followed. Links to folders are not, as they could form a loop.
    if (S_ISLNK(status.st_mode) && ::stat(path.c_str(), &status) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;

    std::string_view stem = name;
    const size_t rank = take_extension(stem);
    by_stem[stem].insert({rank, std::move(path), WallTime(std::chrono::seconds(status.st_mtime))});
  }
  return best_of_each(by_stem);
}

}  // namespace

Result<std::vector<FoundProfile>> find_profiles(const std::string& folder,
                                                std::vector<Advice>& advice) {
  std::vector<std::string> pending;
  auto found = profiles_in(folder, pending);
  if (!found) return found;
  while (!pending.empty()) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    if (const auto more = profiles_in(next, pending)) {
      found->insert(found->end(), more->begin(), more->end());
    } else {
      advice.push_back({more.error().cause + "; passed over"});
    }
  }
  std::ranges::sort(*found, {}, &FoundProfile::path);
  return found;
}

}  // namespace hotline
