#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jit/jit_source.h"

namespace hotline {

// A file that a target writes while we read it. It may not exist yet, and may be started afresh.
// Anyone can plant a file in /tmp, so only the target's own regular file is read.
class GrowingFile {
 public:
  // A huge sparse file is free to create, but would take us minutes to read.
  static constexpr uint64_t max_unread_size = uint64_t{2} << 30;

  struct Chunk {
    Bytes bytes;
    bool starts_file = false;
    Timestamp written;  // An estimate, which is best for the file's last chunk.
  };

  explicit GrowingFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  bool is_open() const { return static_cast<bool>(file_); }

  // Hands out the bytes that have been added since the last call, in chunks that end anywhere.
  void read_new(const Poll& poll, const std::function<void(const Chunk&)>& consume);

  // Why the file is not being read, if it exists.
  std::vector<Advice> advice() const;

 private:
  void open(const Process& process);
  std::optional<struct stat> checked_status(const Process& process);
  bool was_rewritten() const;

  std::string path_;
  UniqueFd file_;
  FileOffset position_;
  std::string last_bytes_;  // Those just before `position_`.
  WallClock::time_point modified_;
  std::optional<Advice> refusal_;
};

}  // namespace hotline
