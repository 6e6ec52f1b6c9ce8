#include "profile/loading/file_walk.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/loading/window_file.h"

namespace hotline {
namespace {

// When the recording started. Folded text does not say, so the file's modification time is used.
WallTime start_of(const Metadata& metadata, int fd) {
  const WallTime recorded = std::chrono::floor<std::chrono::seconds>(metadata.start);
  struct stat status{};
  if (recorded != WallTime() || ::fstat(fd, &status) != 0) return recorded;
  return WallTime(std::chrono::seconds(status.st_mtime));
}

}  // namespace

Result<void> FileWalk::run(std::span<const std::string> operands, const Visit& visit) {
  for (const std::string& operand : operands) {
    if (auto walked = walk_operand(operand, visit); !walked) return walked;
  }
  return {};
}

Result<void> FileWalk::walk_operand(const std::string& path, const Visit& visit) {
  if (struct stat status{};
      path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    FoundProfile file{path, true};
    std::string_view name = file_name_of(path);
    if (const auto window = WindowFile::named(take_until(name, '.'), {})) {
      file.start = window->start;
      file.merged_span = window->span;
    }
    auto loaded = read(file);
    return loaded ? hand_over(file, std::move(*loaded), visit) : loaded.error();
  }
  const auto files = find_profiles(path, advice_);
  if (!files) return files.error();
  for (const FoundProfile& file : *files) {
    if (auto handed = hand_over(file, read_or_pass_over(file), visit); !handed) return handed;
  }
  return {};
}

Result<std::optional<LoadedProfile>> FileWalk::read(const FoundProfile& file) {
  using Outcome = std::optional<LoadedProfile>;
  if (file.start && !is_chosen(*file.start, file.next_start.value_or(WallTime::max()))) {
    return Outcome();
  }
  const auto opened = file.path == "-" ? UniqueFd() : open_at(AT_FDCWD, file.path);
  if (!opened) return opened.error();
  const int fd = file.path == "-" ? STDIN_FILENO : opened->get();
  ReadOptions options = options_.read;
  options.refuse_bad_lines = !file.named_as_profile;
  auto loaded = read_profile(fd, options);
  if (!loaded) return loaded.error().within(shown_name(file.path));
  const Metadata& metadata = loaded->profile.metadata;
  // This is what a crash can leave of a file.
  if (!file.twin.empty() && metadata.event.empty() && loaded->profile.entries().empty()) {
    return failure("{} is empty", file.path);
  }
  const WallTime start = file.start ? *file.start : start_of(metadata, fd);
  const auto length =
      std::max(std::chrono::floor<std::chrono::seconds>(metadata.duration), file.merged_span);
  if (!is_chosen(start, start + length)) return Outcome();

  // The daemon's single windows are as fine as --since and --until are meant to be.
  const bool is_window = file.start && file.merged_span.count() == 0;
  const auto inside = std::min(start + length, options_.until.value_or(WallTime::max())) -
                      std::max(start, options_.since.value_or(start));
  has_taken_too_much_ |= !is_window && length - inside > length / 10;
  return Outcome(std::move(*loaded));
}

std::optional<LoadedProfile> FileWalk::read_or_pass_over(FoundProfile file) {
  auto loaded = read(file);
  if (loaded) return std::move(*loaded);
  if (loaded.error().system_code == ENOENT) {
    vanished_.add("The daemon deletes and merges old windows. Try again.");
    return std::nullopt;
  }
  if (!file.twin.empty()) {
    file.path = std::exchange(file.twin, {});
    if (auto twin = read(file)) {
      replaced_.add(loaded.error().cause);
      return std::move(*twin);
    }
  }
  (file.named_as_profile ? damaged_ : strangers_).add(loaded.error().cause);
  return std::nullopt;
}

Result<void> FileWalk::hand_over(const FoundProfile& file, std::optional<LoadedProfile> loaded,
                                 const Visit& visit) {
  if (!loaded) return {};
  const std::string name = shown_name(file.path);
  ++files_read_;
  for (const Advice& each : loaded->advice) {
    advice_.push_back({name + ": " + each.problem, each.fix});
  }
  if (auto visited = visit(std::move(*loaded)); !visited) return visited.error().within(name);
  return {};
}

bool FileWalk::is_chosen(WallTime start, WallTime end) {
  const bool too_early = options_.since && start < *options_.since && end <= *options_.since;
  const bool too_late = options_.until && start >= *options_.until;
  if (!too_early && !too_late) return true;
  earliest_left_out_ = std::min(earliest_left_out_, start);
  latest_left_out_ = std::max(latest_left_out_, start);
  return false;
}

std::vector<Advice> FileWalk::advice() const {
  std::vector<Advice> all = advice_;
  const auto mention = [&all](const Mishaps& mishaps, std::string_view verb,
                              std::string_view which) {
    if (mishaps.count == 0) return;
    const std::string files = mishaps.count == 1 ? "1 file" : with_commas(mishaps.count) + " files";
    all.push_back({fmt::format("{} {} {}", verb, files, which), mishaps.first_cause});
  };
  mention(damaged_, "the profile lacks", "that cannot be read");
  mention(replaced_, "read the other format of", "that cannot be read");
  mention(vanished_, "the profile lacks", "that went away while the folder was read");
  mention(strangers_, "passed over", "that cannot be read as a profile");
  return all;
}

Error FileWalk::nothing_found(const std::string& where) const {
  if (damaged_.count > 0) return {.cause = damaged_.first_cause};
  if (files_read_ > 0) {
    return failure("{} is empty: it has no samples", where)
        .with_fix("Check the command that wrote it. A short run needs a higher rate (record -F).");
  }
  if (earliest_left_out_ <= latest_left_out_) {
    return failure("{} has no profile in the time that --since and --until choose", where)
        .with_fix(fmt::format("Its profiles start between {} and {}.", utc_text(earliest_left_out_),
                              utc_text(latest_left_out_)));
  }
  return failure("{} has no folded or pprof files", where)
      .with_fix(advice_.empty() ? strangers_.first_cause : advice_.front().problem);
}

}  // namespace hotline
