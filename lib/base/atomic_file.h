#pragma once

#include <sys/types.h>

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

// Says beforehand what write_output() would fail on, short of a full disk. Leaves nothing behind.
Result<void> check_output(const std::string& path);

}  // namespace hotline
