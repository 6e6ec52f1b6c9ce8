#include "access/cgroup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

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

}  // namespace

std::optional<std::string> cgroup_folder_of(pid_t tid) {
  static const std::optional<std::string> mount = cgroup2_mount();
  const std::string text = read_file(fmt::format("/proc/{}/cgroup", tid)).value_or("");
  for (std::string_view path : split(text, '\n')) {
    if (!consume_prefix(path, "0::")) continue;
    // ".." leads out of our cgroup namespace.
    if (!mount || path == "/" || contains(path, "/..")) break;
    return *mount + std::string(path);
  }
  return std::nullopt;
}

std::vector<pid_t> processes_in_cgroup(const std::string& folder) {
  std::vector<pid_t> processes;
  std::vector<std::string> folders = {folder};
  while (!folders.empty()) {
    const std::string current = std::move(folders.back());
    folders.pop_back();
    const auto names = list_directory_at(AT_FDCWD, current);
    if (!names) continue;  // One of a cgroup's own files.
    for (const std::string& name : *names) folders.push_back(fmt::format("{}/{}", current, name));
    const std::string text = read_file(current + "/cgroup.procs").value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (const auto pid = parse_integer<pid_t>(line)) processes.push_back(*pid);
    }
  }
  return processes;
}

}  // namespace hotline
