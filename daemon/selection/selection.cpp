#include "daemon/selection/selection.h"

#include <fnmatch.h>

#include <algorithm>

#include "access/cgroup.h"
#include "access/process_status.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/log.h"

namespace hotline {
namespace {

// A process is busy if it uses this much CPU time between two scans. Shells and editors do not.
constexpr Duration busy_from = std::chrono::milliseconds(30);

std::set<pid_t> members_of_cgroups(const std::vector<std::string>& cgroups) {
  std::set<pid_t> members;
  for (const std::string& cgroup : cgroups) {
    for (const pid_t pid : processes_in_cgroup(cgroup_folder_named(cgroup))) {
      if (pid != 0) members.insert(pid);
    }
  }
  return members;
}

}  // namespace

void Selection::configure(const Selectors& selectors) {
  selectors_ = selectors;
  const auto earlier = std::exchange(start_ticks_of_pids_, {});
  for (const pid_t pid : selectors.pids) {
    if (const auto tied = earlier.find(pid); tied != earlier.end()) {
      start_ticks_of_pids_.insert(*tied);
    } else if (const auto process = read_process_info(pid); !process) {
      log_warning(fmt::format("pid {}: there is no such process", pid));
      start_ticks_of_pids_.emplace(pid, std::nullopt);
    } else {
      if (process->is_protected) {
        log_warning(fmt::format("pid {} is setuid or not dumpable, so it is not profiled", pid));
      }
      start_ticks_of_pids_.emplace(pid, process->start_ticks);
    }
  }
  cgroup_members_ = members_of_cgroups(selectors_.cgroups);
  last_scan_.clear();
  has_scanned_ = false;
}

std::vector<pid_t> Selection::candidates() const {
  if (selectors_.commands.empty() && selectors_.users.empty() && !selectors_.min_uid) {
    std::set<pid_t> named = cgroup_members_;
    named.insert(selectors_.pids.begin(), selectors_.pids.end());
    return {named.begin(), named.end()};
  }
  return ids_in(AT_FDCWD, "/proc");
}

std::vector<ProcessInfo> Selection::scan(const std::set<pid_t>& known) {
  cgroup_members_ = members_of_cgroups(selectors_.cgroups);
  const auto earlier = std::exchange(last_scan_, {});
  last_scan_.reserve(earlier.size());

  std::vector<ProcessInfo> selected;
  for (const pid_t pid : candidates()) {
    if (known.contains(pid)) continue;
    const auto cpu_time = cpu_time_of(pid);
    if (!cpu_time) continue;
    const LastSeen now{*cpu_time, cgroup_members_.contains(pid)};
    last_scan_.emplace(pid, now);

    Duration ran = has_scanned_ ? now.cpu_time : Duration{};
    if (const auto seen = earlier.find(pid); seen != earlier.end()) {
      // A process cannot change its name, its program or its user without running.
      if (seen->second.cpu_time == now.cpu_time && seen->second.in_cgroup == now.in_cgroup)
        continue;
      if (seen->second.cpu_time <= now.cpu_time) ran -= seen->second.cpu_time;
    }
    auto process = read_process_info(pid);
    if (process && selects(*process, ran >= busy_from)) selected.push_back(std::move(*process));
  }
  has_scanned_ = true;
  return selected;
}

bool Selection::still_selects(const ProcessInfo& process) const { return selects(process, true); }

bool Selection::selects(const ProcessInfo& process, bool busy) const {
  if (process.is_protected) return false;
  const auto tied = start_ticks_of_pids_.find(process.pid);
  return (tied != start_ticks_of_pids_.end() && tied->second == process.start_ticks) ||
         (busy && selectors_.min_uid && process.uid >= *selectors_.min_uid) ||
         cgroup_members_.contains(process.pid) ||
         std::ranges::count(selectors_.users, process.uid) > 0 || matches_command(process);
}

bool Selection::matches_command(const ProcessInfo& process) const {
  if (selectors_.commands.empty()) return false;
  // The kernel cuts a process's name to 15 bytes, and a script's is not its interpreter's.
  const std::string program =
      read_link_at(AT_FDCWD, fmt::format("/proc/{}/exe", process.pid)).value_or("");
  const std::string program_name(file_name_of(program));
  return std::ranges::any_of(selectors_.commands, [&](const std::string& pattern) {
    return std::ranges::any_of(std::array{&process.name, &program_name, &program}, [&](auto* name) {
      return ::fnmatch(pattern.c_str(), name->c_str(), FNM_PATHNAME) == 0;
    });
  });
}

}  // namespace hotline
