#include "jit/growing_file.h"

#include <algorithm>
#include <utility>

#include "base/file.h"

namespace hotline {
namespace {

constexpr size_t chunk_size = size_t{64} << 10;

// A few lines or records: enough to notice that a file was truncated and written again.
constexpr size_t remembered_size = 256;

// File times come from a clock that moves once in a timer tick.
constexpr auto file_time_resolution = std::chrono::milliseconds(10);

WallClock::time_point modification_time(const struct stat& status) {
  // The target can set any time, and 2262 would overflow.
  const auto seconds = std::clamp<time_t>(status.st_mtim.tv_sec, 0, time_t{1} << 33);
  return WallClock::from_time_t(seconds) + Duration(status.st_mtim.tv_nsec);
}

}  // namespace

void GrowingFile::open(const Process& process) {
  auto opened = process.files->open(path_, TargetFiles::Links::Refuse);
  if (opened) {
    file_ = *std::move(opened);
    position_ = {};
    last_bytes_.clear();
  } else if (opened.error().system_code != ENOENT) {
    refusal_ = {opened.error().cause,
                "It was not read. Remove it, so that the program can write its own."};
  }
}

// The file's status, or nothing if the file is missing or must not be trusted.
std::optional<struct stat> GrowingFile::checked_status(const Process& process) {
  struct stat status{};
  // A deleted file may still be written to, so it is kept until another takes its name.
  const bool current = file_ && ::fstat(file_.get(), &status) == 0 && status.st_nlink > 0;
  if (!current) {
    open(process);
    if (!file_ || ::fstat(file_.get(), &status) != 0) return std::nullopt;
  }

  // Root's is accepted, as a server may give up its privileges after it has opened the file.
  if (status.st_uid != process.uid && status.st_uid != 0) {
    refusal_ = {fmt::format("{} belongs to another user ({}) than the process ({})", path_,
                            status.st_uid, process.uid),
                "It was not read. Have its owner remove it, and start the program again."};
  } else if (modification_time(status) < process.started - file_time_resolution) {
    refusal_ = {fmt::format("{} is older than the process", path_),
                "It was not read: an earlier process with the same PID left it behind."};
  } else if (FileOffset(status.st_size) > position_ + max_unread_size) {
    refusal_ = {
        fmt::format("{} has more than the limit of {} GiB to read", path_, max_unread_size >> 30),
        "It was not read. Start the program again, and attach sooner."};
  } else {
    refusal_.reset();
    return status;
  }
  return std::nullopt;
}

bool GrowingFile::was_rewritten() const {
  std::string there(last_bytes_.size(), '\0');
  const auto size =
      read_at(file_.get(), position_ - there.size(), std::as_writable_bytes(std::span(there)));
  return size.value_or(0) != there.size() || there != last_bytes_;
}

void GrowingFile::read_new(const Poll& poll, const std::function<void(const Chunk&)>& consume) {
  const auto status = checked_status(poll.process);
  if (!status) return;
  const FileOffset end(status->st_size);
  const auto modified = modification_time(*status);
  if (std::exchange(modified_, modified) == modified && end == position_) return;
  if (was_rewritten()) {
    position_ = {};
    last_bytes_.clear();
  }

  // Assume that the bytes were written at an even rate, from the last poll to the file's mtime.
  const Host& host = *poll.process.host;
  const Timestamp last_write =
      std::clamp(host.now() - (host.wall_now() - modified), poll.since, poll.now);
  const auto unread = static_cast<double>(end - position_);
  std::vector<std::byte> buffer(std::min<uint64_t>(chunk_size, end - position_));
  while (position_ < end) {
    const auto room = std::span(buffer).first(std::min<uint64_t>(buffer.size(), end - position_));
    const Bytes bytes = room.first(read_at(file_.get(), position_, room).value_or(0));
    if (bytes.empty()) return;
    const bool starts_file = !position_;
    position_ += bytes.size();
    last_bytes_ += text_of(bytes.last(std::min(bytes.size(), remembered_size)));
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), remembered_size));

    const auto earlier =
        (last_write - poll.since) * (static_cast<double>(end - position_) / unread);
    consume({bytes, starts_file, last_write - std::chrono::duration_cast<Duration>(earlier)});
  }
}

std::vector<Advice> GrowingFile::advice() const {
  if (!refusal_) return {};
  return {*refusal_};
}

}  // namespace hotline
