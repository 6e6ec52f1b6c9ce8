#include "tools/hotline/common/ended_process.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "profile/loading/loader.h"

namespace hotline {
namespace {

std::vector<std::string> entries_of(const std::string& folder) {
  return list_directory_at(AT_FDCWD, folder).value_or(std::vector<std::string>{});
}

// The caller's folders, or for root everyone's, by when they were last written to.
std::multimap<WallTime, std::string, std::greater<>> newest_folders(const std::string& output_dir) {
  std::multimap<WallTime, std::string, std::greater<>> folders;
  const std::vector users =
      ::geteuid() == 0 ? entries_of(output_dir) : std::vector{std::to_string(::geteuid())};
  for (const std::string& user : users) {
    for (const std::string& name : entries_of(fmt::format("{}/{}", output_dir, user))) {
      std::string path = fmt::format("{}/{}/{}", output_dir, user, name);
      if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
        folders.emplace(WallTime(std::chrono::seconds(status.st_mtime)), std::move(path));
      }
    }
  }
  return folders;
}

bool has_samples_of(pid_t pid, const std::string& folder, WallTime since) {
  const auto loaded = load_profiles(std::array{folder}, {.since = since});
  return loaded && std::ranges::any_of(loaded->profile.entries(), [&](const Profile::Entry& entry) {
           return std::cmp_equal(loaded->profile.labels(entry.labels).pid, pid);
         });
}

}  // namespace

std::optional<control::Location> locate_ended_process(const std::string& output_dir, pid_t pid) {
  const WallTime lately =
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) -
      std::chrono::hours(1);
  const auto folders = newest_folders(output_dir);
  const auto own = std::ranges::find_if(folders, [pid](const auto& entry) {
    const std::string_view name = file_name_of(entry.second);
    return name.ends_with(fmt::format("-{}", pid)) && !name.starts_with("job-");
  });
  if (own == folders.end() || own->first < lately) {
    for (const auto& [written, path] : folders) {
      if (written < lately) break;
      if (has_samples_of(pid, path, lately)) return control::Location{path, true};
    }
  }
  if (own == folders.end()) return std::nullopt;
  return control::Location{own->second};
}

}  // namespace hotline
