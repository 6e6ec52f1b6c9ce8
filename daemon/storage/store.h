#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/unique_fd.h"
#include "daemon/storage/retention.h"

namespace hotline {

// The output tree. The daemon owns all of it, so no user can put anything there. An access control
// list lets each user read their own folder.
class Store {
 public:
  using Time = std::chrono::system_clock::time_point;

  struct Window {
    uid_t user = 0;
    std::string_view folder;  // Untrusted.
    Time start;
    std::string_view pprof;
    std::string_view folded;
  };

  // Refuses a folder that others can write to, or that another daemon uses.
  static Result<Store> open(const std::string& path);

  // Never replaces an earlier window.
  Result<void> write(const Window& window);

  // Deletes old windows. It lists the tree only when a limit may have been reached.
  void enforce(const Retention& retention, Time now);

  // Absolute.
  const std::string& path() const { return path_; }
  uint64_t bytes() const { return usage_.bytes; }

 private:
  Store(std::string path, UniqueFd tree, UniqueFd lock)
      : path_(std::move(path)), tree_(std::move(tree)), lock_(std::move(lock)) {}

  Result<UniqueFd> open_folder_of(const Window& window);
  Result<void> write_files(const Window& window);

  std::string path_;
  UniqueFd tree_;
  UniqueFd lock_;
  DiskUsage usage_;
  std::optional<Time> last_walk_;
  bool lacks_access_lists_ = false;
};

}  // namespace hotline
