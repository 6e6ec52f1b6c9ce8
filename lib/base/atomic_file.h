#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace hotline {

// Makes `name` in `directory` hold `content`. Whatever fails, and whenever we are killed, the name
// has its old content or all of the new. The temporary file beside it is named `.NAME.*.tmp`.
Result<void> replace_file_at(int directory, const std::string& name, std::string_view content,
                             mode_t mode = 0666);

// Writes a user's output. A regular file is replaced as above, through any symbolic link and with
// its permissions kept; "-" is stdout; a device or a pipe is written in place.
Result<void> write_output(const std::string& path, std::string_view content);

// Whether write_output() would write in place, so that a second call would add to the first.
bool is_written_in_place(const std::string& path);

// Differs once a file has been replaced or written to.
struct FileVersion {
  ino_t inode = 0;
  std::chrono::nanoseconds modified{};

  bool operator==(const FileVersion&) const = default;
};

// Nothing unless `path` leads to a regular file.
std::optional<FileVersion> version_of_file(const std::string& path);

// As write_output(), but fails with EEXIST rather than replace a file other than `replaceable`. Of
// several processes that try at once, on one host or many, one succeeds.
Result<void> write_output_unless_changed(const std::string& path, std::string_view content,
                                         const std::optional<FileVersion>& replaceable);

// Fails with EEXIST if anything has that name, even a link, so it is safe in a shared folder.
Result<void> write_new_file(const std::string& path, std::string_view content, mode_t mode);

// Says beforehand what write_output() would fail on, a full disk included. Leaves nothing behind.
Result<void> check_output(const std::string& path);

}  // namespace hotline
