#include "process/target_files.h"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

namespace hotline {
namespace {

bool may_read(uid_t user, const UniqueFd& file) {
  if (user == ::geteuid()) return true;
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 &&
         (status.st_uid == user || (status.st_mode & S_IROTH) != 0);
}

}  // namespace

TargetFiles::TargetFiles(UniqueFd root, UniqueFd mount_namespace)
    : root_(std::move(root)), mount_namespace_(std::move(mount_namespace)) {}

Result<UniqueFd> TargetFiles::resolve(const std::string& path, Links links) const {
  const int flags = O_PATH | O_CLOEXEC | (links == Links::Refuse ? O_NOFOLLOW : 0);
  const open_how how{.flags = static_cast<uint64_t>(flags),
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  UniqueFd fd(
      static_cast<int>(::syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
  if (fd) return fd;
  if (errno != ENOSYS) return system_failure("cannot open {}", path);
  // Before Linux 5.6, an absolute link in a container resolves in our own root.
  return open_at(root_.get(), "./" + path, flags);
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
