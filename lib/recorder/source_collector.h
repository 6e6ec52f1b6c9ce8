#pragma once

#include <string>
#include <utility>

#include "base/bounded_cache.h"
#include "process/process.h"
#include "profile/profile.h"

namespace hotline {

// Copies sampled source lines while the files are still what the target ran.
class SourceCollector {
 public:
  // Adds to `profile` the frame's line, its neighbours and its function's first line, if `path`
  // is a text file that the process itself may read.
  void collect(const Process& process, const std::string& path, const Frame& frame,
               Profile& profile);
  void forget_files() { files_.clear(); }

 private:
  static constexpr size_t cached_files = 16;

  // By process too, as two containers can have different files at one path.
  BoundedCache<std::pair<pid_t, std::string>, std::string> files_{cached_files};
};

}  // namespace hotline
