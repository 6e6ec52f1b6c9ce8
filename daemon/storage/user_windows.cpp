#include "daemon/storage/user_windows.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/file.h"
#include "daemon/storage/names.h"
#include "daemon/storage/trusted_path.h"

namespace hotline {
namespace {

bool is_own_file(int folder, const std::string& name, struct stat& status) {
  return ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status.st_mode) && status.st_uid == ::geteuid();
}

std::vector<std::string> names_in(int folder) {
  return list_directory_at(folder, ".").value_or(std::vector<std::string>{});
}

}  // namespace

uint64_t bytes_on_disk(uint64_t size) {
  constexpr uint64_t block = 4096;
  return std::max(block, (size + block - 1) / block * block);
}

uint64_t delete_own_file(int folder, const std::string& name) {
  struct stat status{};
  const bool deleted =
      is_own_file(folder, name, status) && ::unlinkat(folder, name.c_str(), 0) == 0;
  return deleted ? bytes_on_disk(status.st_size) : 0;
}

UserWindows::UserWindows(int tree, uid_t user) : tree_(tree), user_(user) {
  const auto user_folder = open_own_folder(tree_, std::to_string(user_));
  if (!user_folder) return;
  for (const std::string& name : names_in(user_folder->get())) {
    if (is_profile_folder(name)) list_folder(user_folder->get(), name);
  }
  std::ranges::sort(newest_first_, std::greater(), [](const StoredWindow& window) {
    return std::tie(window.time.written, window.stem);
  });
}

void UserWindows::list_folder(int user_folder, const std::string& name) {
  const auto folder = open_own_folder(user_folder, name);
  if (!folder) return;
  std::map<std::string, StoredWindow, std::less<>> windows;
  std::vector<WindowFile> merged;
  for (const std::string& file : names_in(folder->get())) {
    if (is_unfinished_window_file(file)) delete_own_file(folder->get(), file);
    const auto stem = stem_of_window_file(file);
    struct stat status{};
    if (!stem || !is_own_file(folder->get(), file, status)) continue;
    const auto time = WindowFile::named(*stem, WallTime(std::chrono::seconds(status.st_mtime)));
    if (!time) continue;
    StoredWindow& window =
        windows.try_emplace(std::string(*stem), *time, name, std::string(*stem)).first->second;
    if (file.ends_with(folded_extension)) {
      window.folded_bytes = bytes_on_disk(status.st_size);
      continue;
    }
    window.time = *time;
    window.pprof_bytes = bytes_on_disk(status.st_size);
    if (time->span.count() > 0) merged.push_back(*time);
  }

  if (windows.empty()) ::unlinkat(user_folder, name.c_str(), AT_REMOVEDIR);
  for (StoredWindow& window : windows | std::views::values) {
    const auto includes_it = [&](const WindowFile& each) { return each.includes(window.time); };
    if (std::ranges::any_of(merged, includes_it)) {
      delete_file(window, folded_extension);
      delete_file(window, pprof_extension);
      continue;
    }
    bytes_ += window.pprof_bytes + window.folded_bytes;
    newest_first_.push_back(std::move(window));
  }
}

void UserWindows::delete_file(const StoredWindow& window, std::string_view extension) const {
  const auto user_folder = open_own_folder(tree_, std::to_string(user_));
  if (!user_folder) return;
  const auto folder = open_own_folder(user_folder->get(), window.folder);
  if (!folder) return;
  delete_own_file(folder->get(), window.stem + std::string(extension));
  // Fails unless it is empty now.
  ::unlinkat(user_folder->get(), window.folder.c_str(), AT_REMOVEDIR);
}

void UserWindows::delete_oldest() {
  const StoredWindow& window = newest_first_.back();
  if (window.folded_bytes > 0) delete_file(window, folded_extension);
  if (window.pprof_bytes > 0) delete_file(window, pprof_extension);
  bytes_ -= window.pprof_bytes + window.folded_bytes;
  newest_first_.pop_back();
}

void UserWindows::delete_folded_twins(uint64_t bytes) {
  const uint64_t wanted = bytes_ - std::min(bytes, bytes_);
  for (StoredWindow& window : newest_first_ | std::views::reverse) {
    if (bytes_ <= wanted) return;
    if (window.folded_bytes == 0 || window.pprof_bytes == 0) continue;
    delete_file(window, folded_extension);
    bytes_ -= std::exchange(window.folded_bytes, 0);
  }
}

}  // namespace hotline
