#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "profile/loading/window_file.h"

namespace hotline {

// Rounds up to whole blocks, so that the limit on size also limits the number of files.
uint64_t bytes_on_disk(uint64_t size);

// Deletes a file if its type and owner show that the daemon wrote it. Returns the bytes freed.
uint64_t delete_own_file(int folder, const std::string& name);

struct StoredWindow {
  WindowFile time;
  std::string folder;
  std::string stem;
  uint64_t pprof_bytes = 0;  // Zero if there is no such file.
  uint64_t folded_bytes = 0;
};

// One user's windows, as they are on disk. Listing them also clears away what a killed daemon has
// left behind.
class UserWindows {
 public:
  UserWindows(int tree, uid_t user);

  uid_t user() const { return user_; }
  uint64_t bytes() const { return bytes_; }
  bool empty() const { return newest_first_.empty(); }
  WallTime oldest() const { return newest_first_.back().time.written; }
  const std::vector<StoredWindow>& newest_first() const { return newest_first_; }

  void delete_oldest();
  // Frees about this much by deleting the oldest folded files that have a pprof file beside them.
  void delete_folded_twins(uint64_t bytes);

 private:
  void list_folder(int user_folder, const std::string& name);
  void delete_file(const StoredWindow& window, std::string_view extension) const;

  int tree_;
  uid_t user_;
  std::vector<StoredWindow> newest_first_;
  uint64_t bytes_ = 0;
};

}  // namespace hotline
