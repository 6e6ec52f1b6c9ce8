#include "process/host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "access/process_status.h"
#include "access/task_stat.h"
#include "base/file.h"
#include "process/proc_text.h"

namespace hotline {
namespace {

class LocalHost final : public Host {
 public:
  Timestamp now() const override { return Clock::now(); }
  WallClock::time_point wall_now() const override { return WallClock::now(); }

  WallClock::time_point boot_time() const override {
    timespec uptime{};
    ::clock_gettime(CLOCK_BOOTTIME, &uptime);
    return wall_now() - std::chrono::seconds(uptime.tv_sec) - Duration(uptime.tv_nsec);
  }

  std::string name() const override {
    utsname system{};
    ::uname(&system);
    return system.nodename;
  }

  // We read our own copy, which is still there when a target has ended.
  std::vector<std::byte> vdso() const override {
    for (const Mapping& own : parse_code_mappings(read_file("/proc/self/maps").value_or(""))) {
      if (own.path != vdso_path) continue;
      const auto* start = reinterpret_cast<const std::byte*>(own.range.start.value());
      return {start, start + own.range.size()};
    }
    return {};
  }

  pid_t own_pid() const override { return ::getpid(); }
  bool has_process(pid_t pid) const override { return ::kill(pid, 0) == 0 || errno != ESRCH; }
  pid_t parent_of(pid_t pid) const override {
    return read_task_stat(pid).value_or(TaskStat{}).parent;
  }
  std::vector<pid_t> children_of(pid_t pid) const override { return hotline::children_of(pid); }
  std::vector<int> cpus_allowed_for(std::span<const pid_t> threads) const override {
    return hotline::cpus_allowed_for(threads).value_or(std::vector<int>());
  }
};

}  // namespace

const Host& Host::local() {
  static const LocalHost host;
  return host;
}

}  // namespace hotline
