#include "daemon/worker/process_homes.h"

#include <algorithm>

#include "daemon/selection/process_facts.h"
#include "daemon/storage/names.h"

namespace hotline {

void ProcessHomes::add_selected(const orders::Follow& process) {
  Home& home = homes_[process.pid];
  home.folder = process_folder(process.name, process.pid);
  home.own_start_ticks = process.start_ticks;
}

void ProcessHomes::add_child(pid_t child, pid_t parent) {
  if (const auto known = homes_.find(child); known != homes_.end()) {
    const auto process = facts_about(child);
    if (!process || process->start_ticks == known->second.own_start_ticks) return;
  }
  if (const auto family = homes_.find(parent); family != homes_.end()) {
    homes_[child] = {.folder = family->second.folder};
  }
}

bool ProcessHomes::has_earlier_holder(const orders::Follow& process) const {
  const auto known = homes_.find(process.pid);
  return known != homes_.end() && known->second.own_start_ticks &&
         known->second.own_start_ticks != process.start_ticks;
}

void ProcessHomes::keep_only(std::span<const pid_t> sorted_pids) {
  std::erase_if(homes_, [&](const auto& entry) {
    return !std::ranges::binary_search(sorted_pids, entry.first);
  });
}

std::string ProcessHomes::folder_of(const Labels& labels) {
  const auto home = homes_.find(static_cast<pid_t>(labels.pid));
  if (home != homes_.end()) home->second.job = labels.job;
  if (!labels.job.empty()) return job_folder(labels.job);
  return home != homes_.end() ? home->second.folder : std::string(overflow_folder);
}

std::optional<control::Location> ProcessHomes::locate(pid_t pid) const {
  const auto found = homes_.find(pid);
  if (found == homes_.end()) return std::nullopt;
  const Home& home = found->second;
  return control::Location{.folder = home.job.empty() ? home.folder : job_folder(home.job),
                           .is_shared = !home.job.empty() || !home.own_start_ticks,
                           .followed_since = std::chrono::system_clock::to_time_t(home.since)};
}

}  // namespace hotline
