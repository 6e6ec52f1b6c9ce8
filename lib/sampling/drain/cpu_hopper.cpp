#include "sampling/drain/cpu_hopper.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// Attempts that do not help grow rarer.
constexpr Duration shortest_pause_between_hops = std::chrono::milliseconds(2);
constexpr Duration longest_pause_between_hops = std::chrono::seconds(1);

}  // namespace

// The fourth word of /proc/loadavg is "RUNNABLE/ALL".
bool has_idle_cpu() {
  const std::string load = read_file("/proc/loadavg").value_or("");
  const std::vector<std::string_view> words = split(load, ' ');
  std::string_view threads = words.size() > 3 ? words[3] : "";
  const auto runnable = parse_integer<long>(take_until(threads, '/'));
  return runnable && *runnable <= ::sysconf(_SC_NPROCESSORS_ONLN);
}

bool CpuHopper::leave(std::span<const int> busy_cpus, Timestamp now) {
  if (now < next_attempt_) return false;
  if (std::ranges::count(busy_cpus, ::sched_getcpu()) == 0) {
    pause_ = {};
    return false;
  }
  pause_ = std::clamp(2 * pause_, shortest_pause_between_hops, longest_pause_between_hops);
  next_attempt_ = now + pause_;

  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
  cpu_set_t others = allowed;
  for (const int cpu : busy_cpus) CPU_CLR(cpu, &others);
  if (CPU_COUNT(&others) == 0 || !is_worthwhile_()) return false;
  return ::sched_setaffinity(0, sizeof others, &others) == 0 &&
         ::sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

}  // namespace hotline
