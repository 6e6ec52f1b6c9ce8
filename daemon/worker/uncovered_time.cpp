#include "daemon/worker/uncovered_time.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "profile/operations/gaps.h"

namespace hotline {
namespace {

bool weighs_time(const Profile& profile) { return profile.metadata.unit == "nanoseconds"; }

// Zero if that is not known.
double weight_per_second(const Profile& profile) {
  if (weighs_time(profile)) return 1e9;
  const Cost total = profile.total();
  return total.samples > 0 ? total.weight / total.samples * profile.metadata.frequency : 0;
}

}  // namespace

void UncoveredTime::add_time_since(const CpuTimeReading& before, pid_t pid) {
  const auto own = cpu_time_of(pid);
  const auto process = read_process_info(pid);
  if (!own || !process) return;
  // A child that has ended meanwhile hands over the time of its whole life.
  const Duration possible = (Clock::now().time_since_epoch() - Duration(before.clock_ns)) *
                            ::sysconf(_SC_NPROCESSORS_ONLN);
  const Duration used = *own + process->time_of_children - Duration(before.used_ns);
  before_selection_[pid] += std::clamp(used, Duration::zero(), possible);
}

void UncoveredTime::hand_out(const UnsampledWeights& unsampled, const Profile& whole,
                             const std::function<std::string(const Labels&)>& folder_of,
                             ProfileParts& parts) {
  std::map<std::string, double> by_folder;
  const auto add = [&](pid_t pid, double weight) {
    by_folder[folder_of({.pid = static_cast<uint32_t>(pid)})] += weight;
  };
  for (const auto& [pid, weight] : unsampled) add(pid, static_cast<double>(weight));
  for (const auto& [pid, time] : std::exchange(before_selection_, {})) {
    add(pid, seconds_in(time) * weight_per_second(whole));
  }
  if (whole.metadata.frequency == 0) return;

  // A period in nanoseconds, and a good part of one in cycles.
  const double worth_a_file = 1e9 / whole.metadata.frequency;
  for (const auto& [folder, weight] : by_folder) {
    if (weight < worth_a_file || parts.contains(folder)) continue;
    Metadata& metadata = parts[folder].metadata = whole.metadata;
    metadata.quality = {};
  }
  for (auto& [folder, part] : parts) {
    // A clock has counted the time that [kernel] stands for, so that is in `unsampled` already.
    const double inferred = weighs_time(whole) ? gaps_in(part).kernel : 0;
    const double counted = (1 - inferred) * part.total().weight + by_folder[folder];
    part.metadata.quality.counted_weight = std::llround(std::max(counted, 0.0));
  }
}

}  // namespace hotline
