#include "sampling/counters/sampled_cgroups.h"

#include <unistd.h>

#include <algorithm>

#include "access/cgroup.h"
#include "access/process_status.h"

namespace hotline {
namespace {

// Reused process ids can make the chain of parents a cycle.
constexpr int max_generations = 256;

bool descends_from(pid_t pid, pid_t ancestor) {
  for (int generation = 0; pid != 0 && generation < max_generations; ++generation) {
    if (pid == ancestor) return true;
    pid = read_process_status(pid).value_or(ProcessStatus()).parent;
  }
  return false;
}

bool has_cgroup_to_itself(pid_t pid, const std::string& folder, bool apart_from_our_user) {
  return std::ranges::all_of(processes_in_cgroup(folder), [&](pid_t member) {
    if (apart_from_our_user &&
        read_process_status(member).value_or(ProcessStatus()).user.real == ::getuid()) {
      return true;
    }
    const bool is_ours = descends_from(member, ::getpid());
    if (is_ours || descends_from(member, pid) || descends_from(pid, member)) return true;
    // A process that has just ended has no parent to check, but it has left the cgroup too.
    return std::ranges::count(processes_in_cgroup(folder), member) == 0;
  });
}

}  // namespace

std::shared_ptr<const CgroupCounters> SampledCgroups::find_or_open(pid_t pid,
                                                                   const std::vector<int>& cpus) {
  const std::optional<std::string> folder = cgroup_folder_of(pid);
  if (!folder) return nullptr;
  for (const auto& cgroup : cgroups_) {
    if (cgroup->folder == *folder)
      return factory_.count_cgroup_of(pid, cpus, *cgroup) ? cgroup : nullptr;
  }
  if (!has_cgroup_to_itself(pid, *folder, shares_cgroups_)) return nullptr;
  auto cgroup = std::make_shared<CgroupCounters>(*folder);
  if (!factory_.count_cgroup_of(pid, cpus, *cgroup)) return nullptr;
  return cgroups_.emplace_back(std::move(cgroup));
}

void SampledCgroups::close_unused() {
  std::erase_if(cgroups_, [this](const auto& cgroup) {
    if (cgroup.use_count() > 1) return false;
    closed_ += cgroup->counters.read();
    return true;
  });
}

void SampledCgroups::stop() const {
  for (const auto& cgroup : cgroups_) cgroup->counters.disable();
}

size_t SampledCgroups::signal_samples(bool wanted) {
  size_t changed = 0;
  for (const auto& cgroup : cgroups_) changed += cgroup->counters.signal_samples(wanted);
  return changed;
}

bool SampledCgroups::contains(uint64_t counter_id) const {
  return std::ranges::any_of(
      cgroups_, [&](const auto& cgroup) { return cgroup->counters.contains(counter_id); });
}

CounterReading SampledCgroups::read() const {
  CounterReading sum = closed_;
  for (const auto& cgroup : cgroups_) sum += cgroup->counters.read();
  return sum;
}

}  // namespace hotline
