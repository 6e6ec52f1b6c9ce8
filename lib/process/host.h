#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"

namespace hotline {

// The machine that the targets run on: its clocks, and what any user may know of its processes.
// All else that we learn of a target comes through the descriptors that Access hands out. A test
// replaces these two and the sampler to replay a captured run. Any thread may call.
class Host {
 public:
  // The machine that this program runs on.
  static const Host& local();
  virtual ~Host() = default;

  virtual Timestamp now() const = 0;
  virtual WallClock::time_point wall_now() const = 0;
  virtual WallClock::time_point boot_time() const = 0;

  virtual std::string name() const = 0;
  // The ELF file that the kernel maps into every 64-bit process. Empty if there is none.
  virtual std::vector<std::byte> vdso() const = 0;

  // The profiler's own process.
  virtual pid_t own_pid() const = 0;
  virtual bool has_process(pid_t pid) const = 0;
  // Zero if the process is gone.
  virtual pid_t parent_of(pid_t pid) const = 0;
  virtual std::vector<pid_t> children_of(pid_t pid) const = 0;
  // The CPUs that any of these threads may run on, in order.
  virtual std::vector<int> cpus_allowed_for(std::span<const pid_t> threads) const = 0;
};

}  // namespace hotline
