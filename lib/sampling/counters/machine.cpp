#include "sampling/counters/machine.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <numeric>

#include "access/process_status.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

std::optional<uint32_t> read_number(const std::string& path) {
  return parse_integer<uint32_t>(trim(read_file(path).value_or("")));
}

// Only the PMUs of cores have a file "cpus"; those of caches and memory have "cpumask".
std::vector<CorePmu> read_core_pmus(const std::string& devices) {
  std::vector<CorePmu> pmus;
  for (const std::string& name :
       list_directory_at(AT_FDCWD, devices).value_or(std::vector<std::string>())) {
    const auto cpus = read_file(fmt::format("{}/{}/cpus", devices, name));
    if (!cpus) continue;
    const auto type = read_number(fmt::format("{}/{}/type", devices, name));
    CorePmu pmu{.type = type.value_or(0), .cpus = parse_cpu_list(*cpus)};
    if (type && !pmu.cpus.empty()) pmus.push_back(std::move(pmu));
  }
  std::ranges::sort(pmus, {}, &CorePmu::cpus);
  return pmus;
}

// The first line is "monotonic SECONDS NANOSECONDS".
bool shifts_monotonic_clock(std::string_view offsets) {
  return take_until(offsets, '\n').find_first_of("123456789") != std::string_view::npos;
}

}  // namespace

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (std::string_view range : split(trim(text), ',')) {
    const auto first = parse_integer<uint16_t>(take_until(range, '-'));
    const auto last = range.empty() ? first : parse_integer<uint16_t>(range);
    if (!first || !last) continue;
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

uint32_t read_max_frequency(const std::string& root) {
  return read_number(root + "/proc/sys/kernel/perf_event_max_sample_rate")
      .value_or(std::numeric_limits<uint32_t>::max());
}

Machine Machine::read(const std::string& root) {
  Machine machine;
  machine.cpus = parse_cpu_list(read_file(root + "/sys/devices/system/cpu/online").value_or(""));
  if (machine.cpus.empty()) {  // A chroot without /sys.
    machine.cpus.resize(::sysconf(_SC_NPROCESSORS_ONLN));
    std::iota(machine.cpus.begin(), machine.cpus.end(), 0);
  }
  machine.hybrid_pmus = read_core_pmus(root + "/sys/bus/event_source/devices");
  if (machine.hybrid_pmus.size() == 1) machine.hybrid_pmus.clear();
  machine.max_frequency = read_max_frequency(root);
  machine.top_clock_khz =
      read_number(root + "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").value_or(0);
  machine.is_clock_shifted =
      shifts_monotonic_clock(read_file(root + "/proc/self/timens_offsets").value_or(""));
  return machine;
}

std::vector<int> Machine::cpus_allowed_for(std::span<const pid_t> threads) const {
  const std::vector<int> any = hotline::cpus_allowed_for(threads).value_or(cpus);
  std::vector<int> allowed = cpus;
  std::erase_if(allowed, [&](int cpu) { return !std::ranges::binary_search(any, cpu); });
  return allowed;
}

uint32_t Machine::pmu_of(int cpu) const {
  for (const CorePmu& pmu : hybrid_pmus) {
    if (std::ranges::binary_search(pmu.cpus, cpu)) return pmu.type;
  }
  return 0;
}

std::vector<uint32_t> Machine::pmus_for(const CountedEvent& event) const {
  if (hybrid_pmus.empty() || !event.needs_pmu()) return {0};
  std::vector<uint32_t> types(hybrid_pmus.size());
  std::ranges::transform(hybrid_pmus, types.begin(), &CorePmu::type);
  return types;
}

}  // namespace hotline
