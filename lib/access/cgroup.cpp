#include "access/cgroup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

std::optional<std::string> cgroup2_mount() {
  // The second is where a system with both versions has it.
  for (const char* const path : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    struct statfs file_system{};
    if (::statfs(path, &file_system) == 0 && file_system.f_type == CGROUP2_SUPER_MAGIC) return path;
  }
  return std::nullopt;
}

Result<std::string> read_memberships(pid_t tid) {
  return read_file(fmt::format("/proc/{}/cgroup", tid));
}

std::optional<std::string> folder_in(std::string_view memberships) {
  static const std::optional<std::string> mount = cgroup2_mount();
  for (std::string_view path : split(memberships, '\n')) {
    if (!consume_prefix(path, "0::")) continue;
    // ".." leads out of our cgroup namespace.
    if (!mount || path == "/" || contains(path, "/..")) break;
    return *mount + std::string(path);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> cgroup_folder_of(pid_t tid) {
  return folder_in(read_memberships(tid).value_or(""));
}

bool has_left_cgroup(pid_t tid, const std::string& folder) {
  const auto memberships = read_memberships(tid);
  return memberships && !(folder_in(*memberships).value_or("") + '/').starts_with(folder + '/');
}

std::string cgroup_folder_named(const std::string& name) {
  if (name.starts_with("/sys/fs/cgroup/")) return name;
  return fmt::format("{}/{}", cgroup2_mount().value_or("/sys/fs/cgroup"), name);
}

std::vector<pid_t> processes_in_cgroup(const std::string& folder) {
  constexpr size_t most_cgroups = 4096;  // A user with a delegated subtree can make any number.
  std::vector<pid_t> processes;
  std::vector<std::filesystem::path> folders = {folder};
  for (size_t next = 0; next < folders.size(); ++next) {
    const std::string text = read_file(folders[next] / "cgroup.procs").value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (const auto pid = parse_integer<pid_t>(line)) processes.push_back(*pid);
    }
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folders[next], gone), end;
         entry != end && folders.size() < most_cgroups; entry.increment(gone)) {
      if (entry->is_directory(gone)) folders.push_back(entry->path());
    }
  }
  return processes;
}

}  // namespace hotline
