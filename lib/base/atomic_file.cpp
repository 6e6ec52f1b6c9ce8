#include "base/atomic_file.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

constexpr size_t longest_stem = 200;  // Leaves room for what we add to a name, within NAME_MAX.

rlim_t largest_file_size() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

// A new file that removes itself unless it is given its final name.
class TemporaryFile {
 public:
  TemporaryFile(int directory, std::string_view final_name, mode_t mode) : directory_(directory) {
    uint32_t salt = 0;
    if (::getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0) salt = ::getpid();
    name_ = fmt::format(".{}.{:08x}.tmp", final_name.substr(0, longest_stem), salt);
    fd_.reset(::openat(directory, name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (fd_) ::unlinkat(directory_, name_.c_str(), 0);
  }

  explicit operator bool() const { return static_cast<bool>(fd_); }

  // Copies the group and the permissions of the file that this one replaces. If the group cannot be
  // copied, the permissions are not either, since they would then apply to other people.
  void take_over_from(const struct stat& old) {
    if (old.st_uid != ::geteuid() || ::fchown(fd_.get(), old.st_uid, old.st_gid) != 0) return;
    ::fchmod(fd_.get(), old.st_mode & ACCESSPERMS);
  }

  Result<void> fill(std::string_view content) {
    // To write past `ulimit -f` would raise SIGXFSZ, which kills before this file is removed.
    if (content.size() > largest_file_size()) return failure("cannot write").caused_by(EFBIG);
    if (auto written = write_all(fd_.get(), content); !written) return written;
    // A network file system reports a full disk or quota only when a descriptor is closed.
    const int copy = ::fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && ::close(copy) != 0) return system_failure("cannot write");
    return {};
  }

  Result<void> fill_durably(std::string_view content) {
    if (auto filled = fill(content); !filled) return filled;
    if (::fdatasync(fd_.get()) != 0) return system_failure("cannot write");
    return {};
  }

  Result<void> rename_to(const std::string& final_name) {
    if (::renameat(directory_, name_.c_str(), directory_, final_name.c_str()) != 0) {
      return system_failure("cannot rename");
    }
    fd_.reset();
    return {};
  }

 private:
  int directory_;
  std::string name_;
  UniqueFd fd_;
};

// A lock on a file name, held while we check what has the name and rename a file to it. It is a
// lock file, because many cluster file systems have no flock(), or one that works only within a
// host.
class NameLock {
 public:
  NameLock(int directory, std::string_view name)
      : directory_(directory), name_(fmt::format(".{}.lock", name.substr(0, longest_stem))) {
    // A lock that is held for longer than this was left by a killed process, so we take it over.
    const Timestamp give_up = Clock::now() + std::chrono::seconds(5);
    while (!try_lock() && errno == EEXIST && Clock::now() < give_up) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;
  ~NameLock() { ::unlinkat(directory_, name_.c_str(), 0); }

 private:
  bool try_lock() const {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    return static_cast<bool>(UniqueFd(::openat(directory_, name_.c_str(), flags, DEFFILEMODE)));
  }

  int directory_;
  std::string name_;
};

// Where a regular output goes once links are followed.
struct Destination {
  UniqueFd directory;
  std::string name;
  std::optional<struct stat> old;  // Of the file that is there.

  mode_t mode() const { return old ? old->st_mode & ACCESSPERMS : DEFFILEMODE; }
};

// The descriptor that a name such as /dev/stdout stands for. We must write to it rather than
// replace its file, which may hold more than our output, as a batch job's log does.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (!consume_prefix(path, "/dev/fd/") && !consume_prefix(path, "/proc/self/fd/")) return {};
  return parse_integer<int>(path);
}

bool is_stream(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

Result<Destination> find_destination(const std::string& path) {
  std::error_code problem;
  auto resolved = std::filesystem::absolute(path, problem);
  if (!problem) resolved = std::filesystem::weakly_canonical(resolved, problem);
  if (problem) return Error{}.caused_by(problem.value());
  auto directory = open_at(AT_FDCWD, resolved.parent_path(), O_PATH | O_DIRECTORY);
  if (!directory) return directory.error();

  Destination destination{std::move(*directory), resolved.filename()};
  if (struct stat status{}; ::stat(resolved.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return Error{}.caused_by(EISDIR);
    if (::access(resolved.c_str(), W_OK) != 0) return Error{}.caused_by(errno);
    destination.old = status;
  }
  return destination;
}

std::string fix_for_output(int code) {
  switch (code) {
    case ENOENT:
      return "Create its folder, or choose another path with -o.";
    case EISDIR:
      return "Give -o the name of a file.";
    case ENOSPC:
    case EDQUOT:
      return "Free some space, or choose another disk with -o.";
    case EFBIG:
      return "Raise the limit on a file's size with `ulimit -f`.";
    default:
      return "Choose a path that you can write to with -o.";
  }
}

Error output_failure(const std::string& path, int code) {
  return failure("cannot write {}", path == "-" ? "to stdout" : path)
      .caused_by(code)
      .with_fix(fix_for_output(code));
}

// `may_replace` is called just before the rename. If it is null, any file is replaced.
Result<void> write_anywhere(const std::string& path, std::string_view content,
                            const std::function<bool()>& may_replace) {
  if (const auto fd = descriptor_named(path)) return write_all(*fd, content);
  if (is_stream(path)) {
    const auto stream = open_at(AT_FDCWD, path, O_WRONLY);
    if (!stream) return stream.error();
    return write_all(stream->get(), content);
  }
  const auto destination = find_destination(path);
  if (!destination) return destination.error();
  TemporaryFile file(destination->directory.get(), destination->name, destination->mode());
  if (!file) return system_failure("cannot create a file");
  if (destination->old) file.take_over_from(*destination->old);
  if (auto filled = file.fill_durably(content); !filled) return filled;
  if (!may_replace) return file.rename_to(destination->name);

  const NameLock lock(destination->directory.get(), destination->name);
  if (!may_replace()) return Error{}.caused_by(EEXIST);
  return file.rename_to(destination->name);
}

Result<void> write_output_if(const std::string& path, std::string_view content,
                             const std::function<bool()>& may_replace) {
  if (path.empty()) return usage_failure("the output path is empty");
  const auto written = write_anywhere(path, content, may_replace);
  if (!written) return output_failure(path, written.error().system_code);
  return {};
}

}  // namespace

Result<void> replace_file_at(int directory, const std::string& name, std::string_view content,
                             mode_t mode) {
  TemporaryFile file(directory, name, mode);
  if (!file) return system_failure("cannot create a file beside {}", name);
  if (auto filled = file.fill_durably(content); !filled) return filled.error().within(name);
  if (auto renamed = file.rename_to(name); !renamed) return renamed.error().within(name);
  return {};
}

Result<void> write_output(const std::string& path, std::string_view content) {
  return write_output_if(path, content, nullptr);
}

bool is_written_in_place(const std::string& path) {
  return descriptor_named(path) || is_stream(path);
}

std::optional<FileVersion> version_of_file(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileVersion{status.st_ino, std::chrono::seconds(status.st_mtim.tv_sec) +
                                        Duration(status.st_mtim.tv_nsec)};
}

Result<void> write_output_unless_changed(const std::string& path, std::string_view content,
                                         const std::optional<FileVersion>& replaceable) {
  return write_output_if(path, content, [&] {
    const std::optional<FileVersion> present = version_of_file(path);
    return !present || present == replaceable;
  });
}

Result<void> write_new_file(const std::string& path, std::string_view content, mode_t mode) {
  // The empty file holds the name until the full one replaces it.
  if (!UniqueFd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode))) {
    return output_failure(path, errno);
  }
  const std::filesystem::path whole(path);
  const auto folder = open_at(AT_FDCWD, whole.parent_path() / ".", O_PATH | O_DIRECTORY);
  const Result<void> written =
      folder ? replace_file_at(folder->get(), whole.filename(), content, mode) : folder.error();
  if (written) return {};
  ::unlink(path.c_str());
  return output_failure(path, written.error().system_code);
}

Result<void> check_output(const std::string& path) {
  if (path.empty()) return usage_failure("the output path is empty");
  if (const auto fd = descriptor_named(path)) {
    const int flags = ::fcntl(*fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) return output_failure(path, EBADF);
    return {};
  }
  if (is_stream(path)) {
    if (::access(path.c_str(), W_OK) != 0) return output_failure(path, errno);
    return {};
  }
  const auto destination = find_destination(path);
  if (!destination) return output_failure(path, destination.error().system_code);
  TemporaryFile trial(destination->directory.get(), destination->name, destination->mode());
  if (!trial) return output_failure(path, errno);
  constexpr rlim_t block = 4096;  // Less may fit into the inode, even on a full disk.
  const auto filled =
      trial.fill(std::string(std::clamp<rlim_t>(largest_file_size(), 1, block), ' '));
  if (!filled) return output_failure(path, filled.error().system_code);
  return {};
}

}  // namespace hotline
