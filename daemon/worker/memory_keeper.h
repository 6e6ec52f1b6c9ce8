#pragma once

#include <cstddef>

#include "base/file.h"

namespace hotline {

// A worker lives for weeks, so it gives back what indexing a library has left resident.
class MemoryKeeper {
 public:
  void trim();
  void trim_if_grown();

 private:
  size_t resident_bytes() const;

  Result<UniqueFd> sizes_ = open_at(AT_FDCWD, "/proc/self/statm");
  size_t trimmed_bytes_ = 0;
};

}  // namespace hotline
