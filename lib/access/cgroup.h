#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hotline {

// The folder of the thread's cgroup (version 2). Nothing for the root, which is the whole machine.
std::optional<std::string> cgroup_folder_of(pid_t tid);

// Whether the thread is in neither that cgroup nor one below it. Not so for one that has ended.
bool has_left_cgroup(pid_t tid, const std::string& folder);

// For a cgroup named as in /proc/PID/cgroup, or already by its folder in any hierarchy.
std::string cgroup_folder_named(const std::string& name);

// The processes in that cgroup and in those below it. One outside our PID namespace is listed as 0.
std::vector<pid_t> processes_in_cgroup(const std::string& folder);

}  // namespace hotline
