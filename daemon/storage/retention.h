#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "daemon/config/config.h"

namespace hotline {

struct DiskUsage {
  uint64_t bytes = 0;
  std::optional<std::chrono::system_clock::time_point> oldest;
};

// Rounds up to whole blocks, so that the limit on size also limits the number of files.
uint64_t bytes_on_disk(uint64_t size);

uint64_t size_limit(const Retention& retention);
std::chrono::seconds age_limit(const Retention& retention);

// Deletes the windows that are too old. Then, while the tree is too large, deletes the oldest
// window of the user who takes the most space, so that no user can push out the others. It deletes
// only files whose name, type and owner show that the daemon wrote them.
DiskUsage enforce_retention(int tree, const Retention& retention,
                            std::chrono::system_clock::time_point now);

}  // namespace hotline
