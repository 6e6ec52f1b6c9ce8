#include "daemon/storage/store.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/atomic_file.h"
#include "base/file.h"
#include "daemon/log.h"
#include "daemon/storage/names.h"
#include "daemon/storage/trusted_path.h"
#include "daemon/storage/user_windows.h"

namespace hotline {
namespace {

// Under an access control list the group's bits are a mask; the group itself gets nothing.
constexpr mode_t window_folder_mode = 0750;
constexpr mode_t window_file_mode = 0640;

// Lets `user` read the folder and all that is created in it from now on.
Result<void> grant_reading(int folder, uid_t user) {
  const auto entry = [](uint16_t tag, uint16_t rights, uint32_t id = ACL_UNDEFINED_ID) {
    return posix_acl_xattr_entry{htole16(tag), htole16(rights), htole32(id)};
  };
  constexpr uint16_t look = ACL_READ | ACL_EXECUTE;
  const struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 5> entries;
  } list{{htole32(POSIX_ACL_XATTR_VERSION)},
         {entry(ACL_USER_OBJ, look | ACL_WRITE), entry(ACL_USER, look, user),
          entry(ACL_GROUP_OBJ, 0), entry(ACL_MASK, look), entry(ACL_OTHER, 0)}};
  for (const char* kind : {"system.posix_acl_default", "system.posix_acl_access"}) {
    if (::fsetxattr(folder, kind, &list, sizeof list, 0) != 0) {
      return system_failure("cannot set an access control list");
    }
  }
  return {};
}

Result<UniqueFd> make_own_folder(int parent, const std::string& name, mode_t mode) {
  if (::mkdirat(parent, name.c_str(), mode) != 0 && errno != EEXIST) {
    return system_failure("cannot create {}", name);
  }
  return open_own_folder(parent, name);
}

std::string unused_stem(int folder, Store::Time start) {
  for (int number = 1;; ++number) {
    std::string stem = window_stem(start, number);
    const std::string file = stem + std::string(pprof_extension);
    // Not faccessat(), which fails under seccomp filters from before Linux 5.8.
    if (struct stat status{}; ::fstatat(folder, file.c_str(), &status, 0) != 0) return stem;
  }
}

}  // namespace

Result<Store> Store::open(const std::string& path) {
  auto tree = open_configured_folder(path);
  if (!tree) return tree.error();
  struct stat status{};
  if (::fstat(tree->get(), &status) != 0) return system_failure("cannot examine {}", path);
  if (status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return failure("other users can change {}", path)
        .with_fix(fmt::format("Choose a folder for hotlined alone, or run `chown {0} {1} && chmod "
                              "go-w {1}`.",
                              ::geteuid(), path));
  }
  // The lock is on a file that no user can open. Any reader of the folder could lock the folder.
  UniqueFd lock(::openat(tree->get(), ".lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock) return system_failure("cannot write to {}", path);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return failure("another hotlined writes to {}", path)
        .with_fix("Stop it, or choose another output-dir.");
  }
  auto absolute = read_link_at(AT_FDCWD, fmt::format("/proc/self/fd/{}", tree->get()));
  return Store(absolute.value_or(path), std::move(*tree), std::move(lock));
}

// The lock is gone too if only the folder's content was removed.
Result<void> Store::renew_if_removed() {
  struct stat held{};
  struct stat named{};
  ::fstat(lock_.get(), &held);
  const bool is_there = ::stat((path_ + "/.lock").c_str(), &named) == 0;
  if (is_there ? named.st_dev == held.st_dev && named.st_ino == held.st_ino : errno != ENOENT) {
    return {};
  }
  auto fresh = open(path_);
  is_lost_ = !fresh && fresh.error().system_code == EROFS;
  if (!fresh) return fresh.error();
  *this = std::move(*fresh);
  log_warning(fmt::format("{} was removed, and has been made anew", path_));
  return {};
}

Result<UniqueFd> Store::open_folder_of(const Window& window) {
  const auto user_folder = make_own_folder(tree_.get(), std::to_string(window.user), S_IRWXU);
  if (!user_folder) return user_folder.error();
  if (window.user != ::geteuid()) {
    const auto granted = grant_reading(user_folder->get(), window.user);
    if (!granted && granted.error().system_code != EOPNOTSUPP) return granted.error();
    if (!granted && !std::exchange(lacks_access_lists_, true)) {
      log_warning(
          fmt::format("{} has no POSIX access control lists, so only root can read the "
                      "profiles. Choose an output-dir on a local file system.",
                      path_));
    }
  }
  return make_own_folder(user_folder->get(), std::string(window.folder), window_folder_mode);
}

Result<void> Store::write_files(const Window& window) {
  if (!is_profile_folder(window.folder)) return failure("a worker chose a bad name for a folder");
  const auto folder = open_folder_of(window);
  if (!folder) return folder.error();
  const std::string stem = unused_stem(folder->get(), window.start);
  // The pprof file is written first, because the folded one can be made from it.
  for (const auto& [extension, content] :
       {std::pair(pprof_extension, window.pprof), std::pair(folded_extension, window.folded)}) {
    if (content.empty()) continue;  // A window may come without folded text.
    auto written =
        replace_file_at(folder->get(), stem + std::string(extension), content, window_file_mode);
    if (!written) return written;
    usage_.bytes += bytes_on_disk(content.size());
    if (!usage_.oldest)
      usage_.oldest = std::chrono::floor<std::chrono::seconds>(Time::clock::now());
  }
  return {};
}

Result<void> Store::write(const Window& window) {
  if (auto renewed = renew_if_removed(); !renewed) return renewed;
  const auto written = write_files(window);
  if (written) return {};
  const Error error = written.error().within(fmt::format("{}/{}", path_, window.user));
  if (error.system_code != ENOSPC && error.system_code != EDQUOT) return error;
  return error.with_fix("Free some space, or lower keep-mb.");
}

void Store::enforce(const Retention& retention, Time now, std::chrono::seconds window_length) {
  const auto limit = static_cast<double>(size_limit(retention));
  const auto bytes = static_cast<double>(usage_.bytes);
  // A tree that stays crowded is looked at again each time that it has grown by a twentieth.
  const bool needs_room =
      bytes > limit || (bytes > crowded_share * limit &&
                        bytes > static_cast<double>(least_bytes_since_walk_) + limit / 20);
  if (last_walk_ && !needs_room) {
    // Once the tree is at its age limit, a window expires whenever one is written. Waiting a little
    // lets one pass delete many.
    const auto batch = age_limit(retention) / 100;
    const bool some_expired = usage_.oldest && now - *usage_.oldest > age_limit(retention);
    if (!some_expired || now - *last_walk_ < batch) return;
  }
  constexpr std::chrono::minutes time_to_close_a_window{5};
  merge_limits_.settled =
      std::chrono::floor<std::chrono::seconds>(now) - window_length - time_to_close_a_window;
  usage_ = enforce_retention(tree_.get(), retention, now, merge_limits_);
  least_bytes_since_walk_ = usage_.bytes;
  last_walk_ = now;
}

std::optional<Merge> Store::take_merge() {
  if (usage_.merges.empty()) return std::nullopt;
  Merge merge = std::move(usage_.merges.front());
  usage_.merges.pop_front();
  return merge;
}

Result<UniqueFd> Store::open_folder_of(const Merge& merge) const {
  const auto user_folder = open_own_folder(tree_.get(), std::to_string(merge.user));
  if (!user_folder) return user_folder.error();
  return open_own_folder(user_folder->get(), merge.folder);
}

Result<void> Store::finish(const Merge& merge, std::string_view pprof) {
  const auto folder = open_folder_of(merge);
  if (!folder) return folder.error();
  if (bytes_on_disk(pprof.size()) > merge.bytes) return failure("that would save no space");
  const std::string name = merge.stem + std::string(pprof_extension);
  if (auto written = replace_file_at(folder->get(), name, pprof, window_file_mode); !written) {
    return written;
  }
  // It expires with the last of its windows.
  const timespec written{.tv_sec = merge.time.written.time_since_epoch().count()};
  ::utimensat(folder->get(), name.c_str(), std::array{written, written}.data(), 0);

  for (const std::string& stem : merge.sources) {
    delete_own_file(folder->get(), stem + std::string(folded_extension));
    if (stem != merge.stem) delete_own_file(folder->get(), stem + std::string(pprof_extension));
  }
  usage_.bytes = std::max(usage_.bytes, merge.bytes) - merge.bytes + bytes_on_disk(pprof.size());
  least_bytes_since_walk_ = std::min(least_bytes_since_walk_, usage_.bytes);
  // The tree may have been walked while the worker was busy.
  std::erase_if(usage_.merges, [&](const Merge& each) { return each.path() == merge.path(); });
  return {};
}

void Store::give_up(const Merge& merge) {
  constexpr size_t most_remembered = 65536;
  if (merge_limits_.failed.size() == most_remembered) merge_limits_.failed.clear();
  merge_limits_.failed.insert(merge.path());
}

}  // namespace hotline
