#pragma once

#include <fcntl.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// openat() with O_CLOEXEC. `directory` may be AT_FDCWD.
Result<UniqueFd> open_at(int directory, const std::string& path, int flags = O_RDONLY);

// Fills as much of `buffer` as the file has at `offset`, and returns how much that was.
Result<size_t> read_at(int fd, FileOffset offset, std::span<std::byte> buffer);

// Far above any file that is read whole: /proc files, settings and source text.
inline constexpr size_t default_read_limit = size_t{256} << 20;

// Everything from the descriptor's position on. More than `limit` bytes is an error (EFBIG).
Result<std::string> read_all(int fd, size_t limit = default_read_limit);
Result<std::string> read_file_at(int directory, const std::string& path,
                                 size_t limit = default_read_limit);
Result<std::string> read_file(const std::string& path, size_t limit = default_read_limit);

Result<std::string> read_link_at(int directory, const std::string& path);

// The names in a directory, without "." and "..", in no order.
Result<std::vector<std::string>> list_directory_at(int directory, const std::string& path);

Result<void> write_all(int fd, std::string_view data);

}  // namespace hotline
