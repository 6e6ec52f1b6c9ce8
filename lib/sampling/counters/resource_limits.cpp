#include "sampling/counters/resource_limits.h"

#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "access/refusals.h"
#include "base/file.h"

namespace hotline {
namespace {

// Kept free for the binaries and /proc files of the targets.
constexpr size_t reserved_descriptors = 256;

rlimit limit_of(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

}  // namespace

void raise_descriptor_limit() {
  rlimit limit = limit_of(RLIMIT_NOFILE);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

size_t spare_descriptors(size_t wanted) {
  rlimit limit = limit_of(RLIMIT_NOFILE);
  const auto open = list_directory_at(AT_FDCWD, "/proc/self/fd");
  const size_t in_use = open ? open->size() : limit.rlim_cur;
  if (in_use + wanted + reserved_descriptors > limit.rlim_cur) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  const size_t taken = in_use + std::min<size_t>(reserved_descriptors, limit.rlim_cur / 4);
  return limit.rlim_cur > taken ? limit.rlim_cur - taken : 0;
}

size_t lockable_bytes(size_t cpu_count) {
  const rlim_t own = limit_of(RLIMIT_MEMLOCK).rlim_cur;
  const Permissions permissions = Permissions::current();
  if (own == RLIM_INFINITY || permissions.has_capability(CAP_IPC_LOCK) ||
      permissions.paranoid == -1) {
    return std::numeric_limits<size_t>::max();
  }
  return own + cpu_count * 1024 * read_sysctl("kernel/perf_event_mlock_kb").value_or(0);
}

std::string describe_resource_limits() {
  const rlim_t locked = limit_of(RLIMIT_MEMLOCK).rlim_cur;
  return fmt::format("open files (ulimit -n {}) and locked memory (ulimit -l {})",
                     limit_of(RLIMIT_NOFILE).rlim_cur,
                     locked == RLIM_INFINITY ? "unlimited" : std::to_string(locked / 1024));
}

}  // namespace hotline
