#pragma once

#include <cstddef>

#include "base/file.h"

namespace hotline {

// Returns freed heap memory to the kernel. Indexing a library leaves much of it, and a worker runs
// for weeks.
class HeapTrimmer {
 public:
  void trim();
  void trim_if_grown();

 private:
  size_t resident_bytes() const;

  Result<UniqueFd> sizes_ = open_at(AT_FDCWD, "/proc/self/statm");
  size_t trimmed_bytes_ = 0;
};

}  // namespace hotline
