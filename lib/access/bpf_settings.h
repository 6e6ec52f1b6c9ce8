// The constants of one loaded BPF sampler. Plain C, as the program shares it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

enum { any_user = -1 };

struct BpfSettings {
  int64_t user;              // Only this user's dumpable tasks are sampled, unless it is any_user.
  uint32_t pid_namespace;    // The inode of the namespace whose ids are reported.
  uint32_t sleep_period;     // Nanoseconds between two stacks of a thread that often sleeps.
  uint64_t wakeup_interval;  // Least nanoseconds between wake-ups for new code; 0 for none.
};

#ifdef __cplusplus
}  // namespace hotline
#endif
