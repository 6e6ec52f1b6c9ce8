#include "daemon/storage/retention.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "daemon/storage/names.h"
#include "daemon/storage/trusted_path.h"

namespace hotline {
namespace {

using std::chrono::system_clock;

// Once over the limit we go this far below it, so that the tree is not walked for every window.
constexpr double low_water = 0.9;

struct StoredWindow {
  system_clock::time_point written;
  std::string folder;
  std::string stem;
  uint64_t bytes = 0;
};

bool is_own_file(int folder, const std::string& name, struct stat& status) {
  return ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status.st_mode) && status.st_uid == ::geteuid();
}

std::vector<std::string> names_in(int parent, const std::string& folder) {
  return list_directory_at(parent, folder).value_or(std::vector<std::string>{});
}

// One user's windows.
class UserWindows {
 public:
  UserWindows(int tree, std::string user) : tree_(tree), user_(std::move(user)) {
    const auto user_folder = open_own_folder(tree_, user_);
    if (!user_folder) return;
    for (const std::string& name : names_in(user_folder->get(), ".")) {
      if (is_profile_folder(name)) list_folder(user_folder->get(), name);
    }
    std::ranges::sort(newest_first_, std::greater(), [](const StoredWindow& window) {
      return std::tie(window.written, window.stem);
    });
  }

  uint64_t bytes() const { return bytes_; }
  bool empty() const { return newest_first_.empty(); }
  system_clock::time_point oldest() const { return newest_first_.back().written; }

  void delete_oldest() {
    const StoredWindow& window = newest_first_.back();
    if (const auto user_folder = open_own_folder(tree_, user_))
      delete_window(user_folder->get(), window);
    bytes_ -= window.bytes;
    newest_first_.pop_back();
  }

 private:
  void list_folder(int user_folder, const std::string& name) {
    const auto folder = open_own_folder(user_folder, name);
    if (!folder) return;
    std::map<std::string, StoredWindow, std::less<>> windows;
    for (const std::string& file : names_in(folder->get(), ".")) {
      struct stat status{};
      if (!is_own_file(folder->get(), file, status)) continue;
      if (is_unfinished_window_file(file)) ::unlinkat(folder->get(), file.c_str(), 0);
      if (const auto stem = stem_of_window_file(file)) {
        StoredWindow& window = windows[std::string(*stem)];
        window = {system_clock::from_time_t(status.st_mtime), name, std::string(*stem),
                  window.bytes + bytes_on_disk(status.st_size)};
      }
    }
    if (windows.empty()) ::unlinkat(user_folder, name.c_str(), AT_REMOVEDIR);
    for (auto& [stem, window] : windows) {
      bytes_ += window.bytes;
      newest_first_.push_back(std::move(window));
    }
  }

  static void delete_window(int user_folder, const StoredWindow& window) {
    const auto folder = open_own_folder(user_folder, window.folder);
    if (!folder) return;
    for (const std::string_view extension : {folded_extension, pprof_extension}) {
      const std::string file = window.stem + std::string(extension);
      if (struct stat status{}; is_own_file(folder->get(), file, status)) {
        ::unlinkat(folder->get(), file.c_str(), 0);
      }
    }
    ::unlinkat(user_folder, window.folder.c_str(), AT_REMOVEDIR);  // Fails unless it is empty now.
  }

  int tree_;
  std::string user_;
  std::vector<StoredWindow> newest_first_;
  uint64_t bytes_ = 0;
};

}  // namespace

uint64_t bytes_on_disk(uint64_t size) {
  constexpr uint64_t block = 4096;
  return std::max(block, (size + block - 1) / block * block);
}

uint64_t size_limit(const Retention& retention) {
  return static_cast<uint64_t>(retention.megabytes * (1 << 20));
}

std::chrono::seconds age_limit(const Retention& retention) {
  return std::chrono::ceil<std::chrono::seconds>(retention.days * std::chrono::days(1));
}

DiskUsage enforce_retention(int tree, const Retention& retention, system_clock::time_point now) {
  DiskUsage usage;
  std::vector<UserWindows> users;
  for (const std::string& name : names_in(tree, ".")) {
    if (!parse_integer<uid_t>(name)) continue;
    UserWindows& user = users.emplace_back(tree, name);
    while (!user.empty() && now - user.oldest() > age_limit(retention)) user.delete_oldest();
    usage.bytes += user.bytes();
  }

  if (const uint64_t limit = size_limit(retention); usage.bytes > limit) {
    while (static_cast<double>(usage.bytes) > low_water * static_cast<double>(limit)) {
      UserWindows& largest = *std::ranges::max_element(users, {}, &UserWindows::bytes);
      usage.bytes -= largest.bytes();
      largest.delete_oldest();
      usage.bytes += largest.bytes();
    }
  }

  for (const UserWindows& user : users) {
    if (!user.empty()) usage.oldest = std::min(user.oldest(), usage.oldest.value_or(user.oldest()));
  }
  return usage;
}

}  // namespace hotline
