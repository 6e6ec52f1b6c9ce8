#include "daemon/worker/process_folders.h"

#include <algorithm>

#include "daemon/selection/process_info.h"
#include "daemon/storage/names.h"

namespace hotline {

void ProcessFolders::add_selected(const worker_protocol::Follow& process) {
  Assignment& assigned = folders_[process.pid];
  assigned.folder = process_folder(process.name, process.pid);
  assigned.own_start_ticks = process.start_ticks;
}

void ProcessFolders::add_child(pid_t child, pid_t parent) {
  const auto family = folders_.find(parent);
  if (family == folders_.end()) return;
  Assignment& assigned = folders_[child];
  // It may have been selected before the record of its start was read.
  const auto process = assigned.own_start_ticks ? read_process_info(child) : std::nullopt;
  if (!assigned.own_start_ticks || (process && process->start_ticks != assigned.own_start_ticks)) {
    assigned = {.folder = family->second.folder};
  }
  if (assigned.job.empty()) assigned.job = family->second.job;
}

void ProcessFolders::add_program(const Labels& labels) {
  const auto assigned = folders_.find(static_cast<pid_t>(labels.pid));
  if (assigned != folders_.end() && !labels.job_id.empty()) assigned->second.job = labels.job_id;
}

bool ProcessFolders::is_reused_pid(const worker_protocol::Follow& process) const {
  const auto known = folders_.find(process.pid);
  return known != folders_.end() && known->second.own_start_ticks &&
         known->second.own_start_ticks != process.start_ticks;
}

void ProcessFolders::keep_only(std::span<const pid_t> sorted_pids) {
  std::erase_if(folders_, [&](const auto& entry) {
    return !entry.second.is_in_use && !std::ranges::binary_search(sorted_pids, entry.first);
  });
  for (auto& [pid, assigned] : folders_) {
    assigned.is_in_use = std::ranges::binary_search(sorted_pids, pid);
  }
}

std::string ProcessFolders::folder_of(const Labels& labels) {
  const auto assigned = folders_.find(static_cast<pid_t>(labels.pid));
  if (assigned != folders_.end()) assigned->second.is_in_use = true;
  if (!labels.job_id.empty()) return job_folder(labels.job_id);
  if (assigned == folders_.end()) return std::string(overflow_folder);
  return assigned->second.job.empty() ? assigned->second.folder : job_folder(assigned->second.job);
}

std::optional<control::Location> ProcessFolders::locate(pid_t pid) const {
  const auto found = folders_.find(pid);
  if (found == folders_.end()) return std::nullopt;
  const Assignment& assigned = found->second;
  return control::Location{
      .folder = assigned.job.empty() ? assigned.folder : job_folder(assigned.job),
      .is_shared = !assigned.job.empty() || !assigned.own_start_ticks,
      .followed_since = std::chrono::system_clock::to_time_t(assigned.since)};
}

}  // namespace hotline
