#pragma once

#include <string>
#include <utility>

#include "base/bounded_cache.h"
#include "base/hash_map.h"
#include "process/process.h"
#include "profile/profile.h"

namespace hotline {

// Copies sampled source lines while the files are still what the target ran.
class SourceCollector {
 public:
  // Adds to `profile` the frame's line, its neighbours and its function's first line, if `path`
  // is a text file that the process itself may read. `is_new` says that the profile has not had the
  // frame before.
  void collect(const Process& process, const std::string& path, const Frame& frame, bool is_new,
               Profile& profile);
  // Call it when the profile is handed over.
  void forget_files();

 private:
  static constexpr size_t cached_files = 16;

  // Jobs in two folders can each have their own fit.py. If those differ, neither's text is kept.
  struct ShownFile {
    HashSet<std::string> paths;
    HashSet<size_t> text_hashes;
  };

  // By process too, as two containers can have different files at one path.
  BoundedCache<std::pair<pid_t, std::string>, std::string> files_{cached_files};
  StringMap<ShownFile> shown_files_;
};

}  // namespace hotline
