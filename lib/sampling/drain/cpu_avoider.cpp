#include "sampling/drain/cpu_avoider.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// Attempts that do not help grow rarer.
constexpr Duration shortest_pause_between_moves = std::chrono::milliseconds(2);
constexpr Duration longest_pause_between_moves = std::chrono::seconds(1);

}  // namespace

// The fourth word of /proc/loadavg is "RUNNABLE/ALL".
bool has_idle_cpu() {
  const std::string load = read_file("/proc/loadavg").value_or("");
  const std::vector<std::string_view> words = split(load, ' ');
  std::string_view threads = words.size() > 3 ? words[3] : "";
  const auto runnable = parse_integer<long>(take_until(threads, '/'));
  return runnable && *runnable <= ::sysconf(_SC_NPROCESSORS_ONLN);
}

void CpuAvoider::avoid(std::span<const int> busy_cpus, Timestamp now) {
  if (absence_ && now >= absence_->end) release();
  if (busy_cpus.empty()) return;
  if (std::ranges::count(busy_cpus, ::sched_getcpu()) == 0) {
    if (now >= next_attempt_) pause_ = {};
    return;
  }
  release();  // A target has come to where we went.
  if (now < next_attempt_) return;
  pause_ = std::clamp(2 * pause_, shortest_pause_between_moves, longest_pause_between_moves);
  next_attempt_ = now + pause_;

  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  for (const int cpu : busy_cpus) CPU_CLR(cpu, &others);
  if (CPU_COUNT(&others) == 0 || !is_worthwhile_()) return;
  if (::sched_setaffinity(0, sizeof others, &others) != 0) return;
  absence_ = {.allowed = allowed, .narrowed = others, .end = now + time_away};
}

void CpuAvoider::release() {
  const std::optional<Absence> absence = std::exchange(absence_, std::nullopt);
  cpu_set_t current;
  if (!absence || ::sched_getaffinity(0, sizeof current, &current) != 0) return;
  if (CPU_EQUAL(&current, &absence->narrowed)) {
    ::sched_setaffinity(0, sizeof absence->allowed, &absence->allowed);
  }
}

}  // namespace hotline
