#include "daemon/selection/selection.h"

#include <fnmatch.h>

#include <algorithm>

#include "access/cgroup.h"
#include "access/process_status.h"
#include "access/task_stat.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/log.h"

namespace hotline {
namespace {

// A process is busy if it uses this much CPU time between two scans. Editors and idle shells do
// not.
constexpr Duration busy_from = std::chrono::milliseconds(30);

// Reused process ids can make the chain of parents a cycle.
constexpr int most_generations = 256;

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
  last_scan_time_.reset();
}

std::vector<pid_t> Selection::candidates() const {
  if (selectors_.commands.empty() && selectors_.users.empty() && !selectors_.min_uid) {
    std::set<pid_t> named = cgroup_members_;
    named.insert(selectors_.pids.begin(), selectors_.pids.end());
    return {named.begin(), named.end()};
  }
  return ids_in(AT_FDCWD, "/proc");
}

// The processes that have been handed profiled time since `earlier`, by descendants that ended.
// `pids` is sorted.
std::set<pid_t> Selection::heirs_of_profiled_time(const Scan& earlier,
                                                  std::span<const pid_t> pids) {
  std::set<pid_t> heirs;
  for (const auto& [pid, seen] : earlier) {
    if (!seen.has_profiled_time) continue;
    auto holder = earlier.find(pid);
    for (int generation = 0; generation < most_generations && holder != earlier.end() &&
                             !std::ranges::binary_search(pids, holder->first);
         ++generation) {
      heirs.insert(holder->second.parent);
      holder = earlier.find(holder->second.parent);
    }
  }
  return heirs;
}

bool Selection::has_ancestor_in(const std::set<pid_t>& pids, pid_t pid) const {
  for (int generation = 0; generation < most_generations; ++generation) {
    const auto seen = last_scan_.find(pid);
    if (seen == last_scan_.end()) break;
    pid = seen->second.parent;
    if (pid != 0 && pids.contains(pid)) return true;
  }
  return false;
}

std::vector<ProcessInfo> Selection::scan(const std::set<pid_t>& known) {
  cgroup_members_ = members_of_cgroups(selectors_.cgroups);
  const std::optional<Timestamp> earlier_time = std::exchange(last_scan_time_, Clock::now());
  const std::vector<pid_t> pids = candidates();
  const Scan earlier = std::exchange(last_scan_, {});
  const std::set<pid_t> heirs = heirs_of_profiled_time(earlier, pids);
  last_scan_.reserve(earlier.size());

  std::vector<Runner> have_run;
  for (const pid_t pid : pids) {
    const auto seen = earlier.find(pid);
    LastSeen before = seen != earlier.end() ? seen->second : LastSeen{};
    if (known.contains(pid)) {
      if (seen == earlier.end()) before.parent = read_task_stat(pid).value_or(TaskStat{}).parent;
      before.has_profiled_time = true;
      last_scan_.emplace(pid, before);
      continue;
    }
    const auto cpu_time = cpu_time_of(pid);
    if (!cpu_time) continue;
    if (before.cpu_time > *cpu_time) before = {};  // Its PID has been reused.

    LastSeen& now = last_scan_[pid] = before;
    now.cpu_time = *cpu_time;
    now.in_cgroup = cgroup_members_.contains(pid);
    now.has_profiled_time |= heirs.contains(pid);
    // A process cannot change its name, its program or its user without running.
    if (seen != earlier.end() && before.cpu_time == now.cpu_time &&
        before.in_cgroup == now.in_cgroup) {
      continue;
    }
    auto process = read_process_info(pid);
    if (!process) continue;
    now.parent = process->parent;
    now.time_of_children = process->time_of_children;
    if (heirs.contains(pid)) before.time_of_children = now.time_of_children;
    have_run.push_back({std::move(*process), before});
  }
  std::vector<ProcessInfo> selected = select_among(std::move(have_run), known, earlier_time);
  plan_early_scan(selected, known);
  return selected;
}

// The pauses double, so each is short beside the life of the process that was selected.
void Selection::plan_early_scan(std::span<const ProcessInfo> selected,
                                const std::set<pid_t>& known) {
  constexpr Duration first_pause = std::chrono::milliseconds(50);
  constexpr Duration longest_pause = std::chrono::seconds(1);
  const Timestamp now = Clock::now();
  const auto is_new_job = [&](const ProcessInfo& each) {
    return !has_ancestor_in(known, each.pid);
  };
  if (std::ranges::any_of(selected, is_new_job)) last_new_job_ = now;
  const Duration pause = first_pause + (now - last_new_job_);
  next_early_scan_ = pause < longest_pause ? now + pause : Timestamp::max();
}

std::vector<ProcessInfo> Selection::select_among(std::vector<Runner> have_run,
                                                 const std::set<pid_t>& known,
                                                 std::optional<Timestamp> earlier_time) {
  std::vector<ProcessInfo> selected;
  for (auto& [process, before] : have_run) {
    Duration ran = last_scan_.at(process.pid).cpu_time - before.cpu_time;
    // A script is as busy as its commands, which may be too short for any scan to find them.
    if (!has_ancestor_in(known, process.pid)) {
      ran += process.time_of_children - before.time_of_children;
    }
    if (!selects(process, earlier_time && ran >= busy_from)) continue;
    // The program that matched may be one that it has started since, as another user. The next scan
    // then finds it again.
    const auto now = read_process_info(process.pid);
    if (!now || now->uid != process.uid) continue;
    last_scan_.at(process.pid).has_profiled_time = true;
    if (earlier_time) {
      process.before_selection = {earlier_time->time_since_epoch().count(),
                                  (before.cpu_time + before.time_of_children).count()};
    }
    selected.push_back(std::move(process));
  }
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
