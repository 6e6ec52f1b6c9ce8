#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "attribution/stack.h"
#include "base/bounded_cache.h"
#include "process/process.h"
#include "runtimes/runtime.h"

namespace hotline {

// Copies sampled source lines while the files are still what the target ran.
class SourceReader {
 public:
  // `runtimes` are asked for a file that is not on disk.
  explicit SourceReader(std::span<const std::unique_ptr<Runtime>> runtimes = {})
      : runtimes_(runtimes) {}

  // The frame's line, its neighbours and its function's first line. Empty unless `path` is a text
  // file that the process itself may read.
  SourceExcerpt excerpt(const Process& process, const std::string& path, const Frame& frame);
  void forget_files() { files_.clear(); }

 private:
  static constexpr size_t cached_files = 16;

  struct File {
    std::string text;
    size_t hash = 0;
  };

  std::span<const std::unique_ptr<Runtime>> runtimes_;
  // By process too, as two containers can have different files at one path.
  BoundedCache<std::pair<pid_t, std::string>, File> files_{cached_files};
};

}  // namespace hotline
