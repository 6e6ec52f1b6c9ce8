#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hotline {

// The folder of the thread's cgroup (version 2). Nothing for the root, which is the whole machine.
std::optional<std::string> cgroup_folder_of(pid_t tid);

// Whether the thread is outside that cgroup and all below it. False for a thread that has ended.
bool has_left_cgroup(pid_t tid, const std::string& folder);

// The folder of a cgroup that is named as in /proc/PID/cgroup. A name that is already a folder is
// returned as it is.
std::string cgroup_folder_named(const std::string& name);

// The processes in that cgroup and in those below it. One outside our PID namespace is listed as 0.
std::vector<pid_t> processes_in_cgroup(const std::string& folder);

}  // namespace hotline
