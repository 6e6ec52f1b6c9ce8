#include "daemon/storage/trusted_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

constexpr int most_links = 40;  // As in the kernel.

Result<UniqueFd> open_or_create_entry(int folder, const std::string& name) {
  auto entry = open_at(folder, name, O_PATH | O_NOFOLLOW);
  if (entry || entry.error().system_code != ENOENT) return entry;
  if (::mkdirat(folder, name.c_str(), 0755) != 0) return system_failure("cannot create {}", name);
  return open_at(folder, name, O_PATH | O_NOFOLLOW);
}

Result<UniqueFd> walk_path(int start, std::string_view path, int& links_left) {
  auto here = open_at(start, path.starts_with('/') ? "/" : ".", O_PATH | O_DIRECTORY);
  while (here && !path.empty()) {
    const std::string name(take_until(path, '/'));
    if (name.empty()) continue;
    auto entry = open_or_create_entry(here->get(), name);
    if (!entry) return entry;
    struct stat status{};
    if (::fstat(entry->get(), &status) != 0) return system_failure("cannot examine {}", name);
    if (!S_ISLNK(status.st_mode)) {
      here = std::move(entry);
      continue;
    }
    if (status.st_uid != 0 && status.st_uid != ::geteuid()) {
      return failure("{} is a symbolic link of user {}", name, status.st_uid)
          .with_fix("Choose a path that no user can change.");
    }
    if (--links_left < 0) return failure("cannot follow {}", name).caused_by(ELOOP);
    const auto target = read_link_at(entry->get(), "");
    if (!target) return target.error();
    here = walk_path(here->get(), *target, links_left);
  }
  return here;
}

}  // namespace

Result<UniqueFd> open_configured_folder(const std::string& path) {
  int links_left = most_links;
  const auto place = walk_path(AT_FDCWD, path, links_left);
  if (!place) return place.error().within(path);
  auto folder = open_at(place->get(), ".", O_RDONLY | O_DIRECTORY);
  if (!folder) return failure("cannot open {}", path).caused_by(folder.error().system_code);
  return folder;
}

Result<FileInFolder> locate_configured_file(const std::string& path) {
  const std::string name(file_name_of(path));
  if (name.empty()) return failure("{} names a folder, not a file", path);
  auto folder = open_configured_folder(path.substr(0, path.size() - name.size()));
  if (!folder) return folder.error();
  return FileInFolder{std::move(*folder), name};
}

Result<UniqueFd> open_own_folder(int parent, const std::string& name) {
  auto folder = open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return folder;
  struct stat status{};
  if (::fstat(folder->get(), &status) != 0) return system_failure("cannot examine {}", name);
  if (status.st_uid != ::geteuid()) return failure("{} belongs to user {}", name, status.st_uid);
  return folder;
}

}  // namespace hotline
