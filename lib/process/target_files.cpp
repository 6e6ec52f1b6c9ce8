#include "process/target_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <vector>

#include "base/file.h"

namespace hotline {
namespace {

constexpr int most_links_in_a_path = 40;  // As in the kernel.
constexpr size_t deepest_folder = 128;    // Each level holds a descriptor while a path is resolved.

bool may_read(uid_t user, const UniqueFd& file) {
  if (user == ::geteuid()) return true;
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 &&
         (status.st_uid == user || (status.st_mode & S_IROTH) != 0);
}

}  // namespace

TargetFiles::TargetFiles(UniqueFd root, UniqueFd mount_namespace)
    : root_(std::move(root)), mount_namespace_(std::move(mount_namespace)) {}

// Takes one name at a time, as the kernel would resolve an absolute link, or "..", in our own root.
// openat2() can prevent that, but only from Linux 5.6 on.
Result<UniqueFd> TargetFiles::resolve(const std::string& path, Links links) const {
  const auto refuse = [&](int code) { return failure("cannot open {}", path).caused_by(code); };
  if (path.empty() || path.size() >= PATH_MAX) return refuse(path.empty() ? ENOENT : ENAMETOOLONG);

  std::vector<UniqueFd> entered;  // The folders from the root down.
  std::string rest = path;
  for (int links_left = most_links_in_a_path;;) {
    const size_t slash = rest.find('/');
    const bool is_last = slash == std::string::npos;
    std::string name = rest.substr(0, slash);
    rest.erase(0, is_last ? slash : slash + 1);
    if (name == ".." && !entered.empty()) entered.pop_back();
    if (name == ".." || name.empty()) name = ".";
    if (name == "." && !is_last) continue;

    // O_DIRECTORY also makes the automounter mount a folder.
    const int folder = entered.empty() ? root_.get() : entered.back().get();
    auto entry = open_at(folder, name, O_PATH | O_NOFOLLOW | (is_last ? 0 : O_DIRECTORY));
    if (entry && !is_last) {
      if (entered.size() == deepest_folder) return refuse(ENAMETOOLONG);
      entered.push_back(std::move(*entry));
      continue;
    }
    if (!entry && entry.error().system_code != ENOTDIR) return refuse(entry.error().system_code);
    if (entry && links == Links::Refuse) return entry;

    const auto link = read_link_at(folder, name);
    if (!link) return entry ? std::move(entry) : refuse(ENOTDIR);
    if (--links_left < 0) return refuse(ELOOP);
    if (link->starts_with('/')) entered.clear();
    rest.insert(0, is_last ? *link : *link + '/');
  }
}

Result<UniqueFd> TargetFiles::open(const std::string& path, Links links) const {
  const auto place = resolve(path, links);
  if (!place) return place.error();
  struct stat status{};
  if (::fstat(place->get(), &status) != 0) return system_failure("cannot examine {}", path);
  if (S_ISLNK(status.st_mode)) return failure("{} is a symbolic link", path);
  if (!S_ISREG(status.st_mode)) return failure("{} is not a regular file", path);
  // Through the descriptor, so that the file cannot be swapped after the check.
  auto file = open_at(AT_FDCWD, fmt::format("/proc/self/fd/{}", place->get()));
  if (!file) return failure("cannot open {}", path).caused_by(file.error().system_code);
  return file;
}

Result<std::string> TargetFiles::read(const std::string& path, size_t limit) const {
  return read_for(::geteuid(), path, limit);
}

Result<std::string> TargetFiles::read_for(uid_t user, const std::string& path, size_t limit) const {
  const auto file = open(path);
  if (!file) return file.error();
  if (!may_read(user, *file)) return failure("cannot open {}", path).caused_by(EACCES);
  auto content = read_all(file->get(), limit);
  if (!content) return content.error().within(path);
  return content;
}

bool TargetFiles::exists(const std::string& path) const {
  return resolve(path, Links::Follow).has_value();
}

}  // namespace hotline
