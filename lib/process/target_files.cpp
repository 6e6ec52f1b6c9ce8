#include "process/target_files.h"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <vector>

#include "base/file.h"
#include "base/text.h"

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

// The usual case in one system call, which Linux has from 5.6 on.
UniqueFd open_without_links(int root, const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  return UniqueFd(static_cast<int>(::syscall(SYS_openat2, root, path.c_str(), &how, sizeof how)));
}

// Takes one name at a time, since openat() would resolve an absolute link, or "..", in our own
// root. Errors hold only their code.
class PathWalk {
 public:
  PathWalk(int root, std::string path) : root_(root), rest_(std::move(path)) {}

  Result<UniqueFd> finish(TargetFiles::Links links) {
    if (rest_.empty()) return Error{.system_code = ENOENT};
    if (rest_.size() >= PATH_MAX) return Error{.system_code = ENAMETOOLONG};
    for (int links_left = most_links_in_a_path; links_left >= 0; --links_left) {
      if (auto entered = enter_folders(); !entered) return entered.error();
      const bool is_last = !contains(rest_, "/");
      const std::string name = take_name();
      const auto link = read_link_at(folder(), name);
      if (is_last && (!link || links == TargetFiles::Links::Refuse)) {
        return open_at(folder(), name, O_PATH | O_NOFOLLOW);
      }
      if (!link) return Error{.system_code = ENOTDIR};
      if (link->starts_with('/')) entered_.clear();
      rest_.insert(0, *link);
    }
    return Error{.system_code = ELOOP};
  }

 private:
  int folder() const { return entered_.empty() ? root_ : entered_.back().get(); }

  // Leaves the slash after the name, if there is one. Goes up for "..".
  std::string take_name() {
    const std::string name = rest_.substr(0, rest_.find('/'));
    rest_.erase(0, name.size());
    if (name == ".." && !entered_.empty()) entered_.pop_back();
    return name.empty() || name == ".." ? "." : name;
  }

  // Stops before the last name, or before one that is no folder.
  Result<void> enter_folders() {
    for (; contains(rest_, "/"); rest_.erase(0, 1)) {
      const std::string name = take_name();
      if (name == ".") continue;
      // O_DIRECTORY also makes the automounter mount a folder.
      auto next = open_at(folder(), name, O_PATH | O_NOFOLLOW | O_DIRECTORY);
      if (!next && next.error().system_code == ENOTDIR) {
        rest_.insert(0, name);
        break;
      }
      if (!next) return next.error();
      if (entered_.size() == deepest_folder) return Error{.system_code = ENAMETOOLONG};
      entered_.push_back(std::move(*next));
    }
    return {};
  }

  int root_;
  std::string rest_;
  std::vector<UniqueFd> entered_;  // The folders from the root down.
};

}  // namespace

TargetFiles::TargetFiles(UniqueFd root, UniqueFd mount_namespace)
    : root_(std::move(root)), mount_namespace_(std::move(mount_namespace)) {}

Result<UniqueFd> TargetFiles::resolve(const std::string& path, Links links) const {
  if (UniqueFd file = open_without_links(root_.get(), path)) return file;
  auto file = PathWalk(root_.get(), path).finish(links);
  if (!file) return failure("cannot open {}", path).caused_by(file.error().system_code);
  return file;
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
