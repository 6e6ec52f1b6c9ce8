#include "base/file.h"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>

namespace hotline {

Result<UniqueFd> open_at(int directory, const std::string& path, int flags) {
  UniqueFd fd(::openat(directory, path.c_str(), flags | O_CLOEXEC));
  if (!fd) return system_failure("cannot open {}", path);
  return fd;
}

Result<size_t> read_at(int fd, FileOffset offset, std::span<std::byte> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::pread(fd, buffer.data() + filled, buffer.size() - filled,
                                  static_cast<off_t>((offset + filled).value()));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0 && filled == 0) return system_failure("cannot read");
    if (count <= 0) break;
    filled += count;
  }
  return filled;
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string content;
  std::array<char, size_t{1} << 16> chunk;
  while (true) {
    const ssize_t count = ::read(fd, chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure("cannot read");
    if (count == 0) return content;
    if (content.size() + count > limit) return failure("over {} bytes", limit).caused_by(EFBIG);
    content.append(chunk.data(), count);
  }
}

Result<std::string> read_file_at(int directory, const std::string& path, size_t limit) {
  const auto fd = open_at(directory, path);
  if (!fd) return fd.error();
  auto content = read_all(fd->get(), limit);
  if (!content) return content.error().within(path);
  return content;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  return read_file_at(AT_FDCWD, path, limit);
}

Result<std::string> read_link_at(int directory, const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = ::readlinkat(directory, path.c_str(), target.data(), target.size());
  if (length < 0) return system_failure("cannot read the link {}", path);
  return std::string(target.data(), length);
}

Result<std::vector<std::string>> list_directory_at(int directory, const std::string& path) {
  auto fd = open_at(directory, path, O_RDONLY | O_DIRECTORY);
  if (!fd) return fd.error();
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::fdopendir(fd->get()), ::closedir);
  if (!stream) return system_failure("cannot list {}", path);
  static_cast<void>(fd->release());  // The stream closes it.

  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

Result<void> write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::write(fd, data.data(), data.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure("cannot write");
    data.remove_prefix(count);
  }
  return {};
}

}  // namespace hotline
