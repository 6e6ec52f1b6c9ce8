#include "recorder/usage_meter.h"

#include <bit>
#include <ranges>
#include <vector>

namespace hotline {

void UsageMeter::read(const std::map<pid_t, std::string>& threads) {
  const uint64_t resident = proc_.memory_counts().resident;
  if (resident == 0) return;  // It has ended.
  // Smaller changes would only fill the file.
  if (std::max(resident, resident_) - std::min(resident, resident_) > resident_ / 100) {
    usage_.memory.add(host_.wall_now(), resident_ = resident);
  }
  // Threads are bound to their CPUs when they start, which is mostly soon after the process has.
  constexpr uint64_t longest_pause = 64;
  ++readings_;
  if (std::has_single_bit(readings_) || readings_ % longest_pause == 0) {
    const auto ids = threads | std::views::keys;
    usage_.allow_cpus(host_.cpus_allowed_for(std::vector(ids.begin(), ids.end())));
  }
}

ProcessUsage UsageMeter::so_far() const {
  ProcessUsage usage = usage_;
  usage.memory.add(host_.wall_now(), 0);
  return usage;
}

void UsageMeter::restart() {
  usage_.memory = {};
  usage_.memory.add(host_.wall_now(), resident_);
}

}  // namespace hotline
