#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "daemon/config/config.h"

namespace hotline {

struct Kept {
  uint64_t bytes = 0;
  std::optional<std::chrono::system_clock::time_point> oldest;
};

// What a file of this size counts for. Whole blocks, so that the size limit bounds their number.
uint64_t bytes_on_disk(uint64_t size);

uint64_t size_limit(const Retention& retention);
std::chrono::seconds age_limit(const Retention& retention);

// Deletes from an output tree the windows that are too old. While the rest is too large, it deletes
// the oldest window of whoever has most, so that nobody pushes out the others. It touches only
// what the daemon can have written, by name, kind and owner.
Kept enforce_retention(int tree, const Retention& retention,
                       std::chrono::system_clock::time_point now);

}  // namespace hotline
