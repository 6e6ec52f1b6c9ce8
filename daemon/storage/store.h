#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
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

  // Never replaces an earlier window. If the tree has been removed, it is made anew.
  Result<void> write(const Window& window);

  // The tree has been removed from a place that is read-only to us, as it is under systemd.
  bool is_lost() const { return is_lost_; }

  // Calls enforce_retention() if a limit may have been reached.
  void enforce(const Retention& retention, Time now, std::chrono::seconds window_length);

  // The next merge that enforce() has planned. It takes a worker, as the files come from a user.
  std::optional<Merge> take_merge();
  Result<UniqueFd> open_folder_of(const Merge& merge) const;
  // Writes the merged file, and deletes its sources.
  Result<void> finish(const Merge& merge, std::string_view pprof);
  // Keeps it from being planned again.
  void give_up(const Merge& merge);

  // Absolute.
  const std::string& path() const { return path_; }
  uint64_t bytes() const { return usage_.bytes; }

 private:
  Store(std::string path, UniqueFd tree, UniqueFd lock)
      : path_(std::move(path)), tree_(std::move(tree)), lock_(std::move(lock)) {}

  Result<void> renew_if_removed();
  Result<UniqueFd> open_folder_of(const Window& window);
  Result<void> write_files(const Window& window);

  std::string path_;
  UniqueFd tree_;
  UniqueFd lock_;
  DiskUsage usage_;
  MergeLimits merge_limits_;
  std::optional<Time> last_walk_;
  uint64_t least_bytes_since_walk_ = 0;
  bool is_lost_ = false;
  bool lacks_access_lists_ = false;
};

}  // namespace hotline
