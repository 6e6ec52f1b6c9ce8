#include "profile/loading/loader.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/loading/folder.h"
#include "profile/operations/merge.h"

namespace hotline {
namespace {

std::string shown_name(const std::string& path) { return path == "-" ? "stdin" : path; }

class Loader {
 public:
  explicit Loader(const LoadOptions& options) : options_(options) {}

  Result<void> add_operand(const std::string& path) {
    if (path == "-") return add_open_file({path, true}, STDIN_FILENO);
    if (struct stat status{}; ::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      return add_file({path, true, time_in_name(file_name_of(path))});
    }
    const auto files = find_profiles(path, advice_);
    if (!files) return files.error();
    for (const FoundProfile& file : *files) {
      auto added = add_file(file);
      // The daemon deletes old windows while we read.
      if (added || added.error().system_code == ENOENT) continue;
      if (file.named_as_profile) return added;
      if (files_skipped_++ == 0) first_skip_reason_ = added.error().cause;
    }
    return {};
  }

  Result<LoadedProfile> finish(std::span<const std::string> operands) && {
    if (!total_) return nothing_found(operands.size() == 1 ? shown_name(operands[0]) : "the input");
    if (files_skipped_ > 0) {
      advice_.push_back(
          {fmt::format("passed over {} that cannot be read as a profile",
                       files_skipped_ == 1 ? "1 file" : with_commas(files_skipped_) + " files"),
           first_skip_reason_});
    }
    total_->advice = std::move(advice_);
    return std::move(*total_);
  }

 private:
  Result<void> add_file(const FoundProfile& file) {
    if (file.start && !is_chosen(*file.start, file.next_start.value_or(WallTime::max()))) return {};
    const auto fd = open_at(AT_FDCWD, file.path);
    if (!fd) return fd.error();
    return add_open_file(file, fd->get());
  }

  Result<void> add_open_file(const FoundProfile& file, int fd) {
    const std::string name = shown_name(file.path);
    auto loaded = read_profile(fd, {.keep_order = options_.keep_order,
                                    .refuse_bad_lines = !file.named_as_profile,
                                    .with_timeline = options_.with_timeline});
    if (!loaded) return loaded.error().within(name);
    const Metadata& metadata = loaded->profile.metadata;
    const WallTime start = file.start ? *file.start : start_of(metadata, fd);
    if (!is_chosen(start, start + std::chrono::floor<std::chrono::seconds>(metadata.duration))) {
      return {};
    }
    ++files_read_;
    for (const Advice& each : loaded->advice)
      advice_.push_back({name + ": " + each.problem, each.fix});
    if (auto merged = add(std::move(*loaded)); !merged) return merged.error().within(name);
    return {};
  }

  Result<void> add(LoadedProfile more) {
    if (more.profile.entries().empty() && !more.before) return {};
    if (!total_) {
      total_ = std::move(more);
      total_->profile.keeps_order = options_.keep_order;
      return {};
    }
    if (!more.before) total_->before.reset();
    if (total_->before) {
      if (auto merged = merge(*total_->before, *more.before); !merged) return merged;
    }
    return merge(total_->profile, more.profile);
  }

  // When the recording started. Folded text does not say, so the file's modification time is used.
  static WallTime start_of(const Metadata& metadata, int fd) {
    const WallTime recorded = std::chrono::floor<std::chrono::seconds>(metadata.start);
    struct stat status{};
    if (recorded != WallTime() || ::fstat(fd, &status) != 0) return recorded;
    return WallTime(std::chrono::seconds(status.st_mtime));
  }

  bool is_chosen(WallTime start, WallTime end) {
    const bool too_early = options_.since && start < *options_.since && end <= *options_.since;
    const bool too_late = options_.until && start >= *options_.until;
    if (!too_early && !too_late) return true;
    earliest_left_out_ = std::min(earliest_left_out_, start);
    latest_left_out_ = std::max(latest_left_out_, start);
    return false;
  }

  Error nothing_found(const std::string& where) const {
    if (files_read_ > 0) {
      return failure("{} is empty: it has no samples", where)
          .with_fix(
              "Check the command that wrote it. A short run needs a higher rate (record -F).");
    }
    if (earliest_left_out_ <= latest_left_out_) {
      return failure("{} has no profile in the time that --since and --until choose", where)
          .with_fix(fmt::format("Its profiles start between {} and {}.",
                                utc_text(earliest_left_out_), utc_text(latest_left_out_)));
    }
    return failure("{} has no folded or pprof files", where)
        .with_fix(advice_.empty() ? first_skip_reason_ : advice_.front().problem);
  }

  LoadOptions options_;
  std::optional<LoadedProfile> total_;
  std::vector<Advice> advice_;
  size_t files_read_ = 0;
  size_t files_skipped_ = 0;  // Files in folders that turned out to be no profiles.
  std::string first_skip_reason_;
  WallTime earliest_left_out_ = WallTime::max();
  WallTime latest_left_out_ = WallTime::min();
};

}  // namespace

Result<LoadedProfile> load_profiles(std::span<const std::string> operands,
                                    const LoadOptions& options) {
  Loader loader(options);
  for (const std::string& operand : operands) {
    if (auto added = loader.add_operand(operand); !added) return added.error();
  }
  return std::move(loader).finish(operands);
}

}  // namespace hotline
