#include "profile/loading/loader.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/loading/folder.h"
#include "profile/loading/window_file.h"
#include "profile/operations/merge.h"

namespace hotline {
namespace {

std::string shown_name(const std::string& path) { return path == "-" ? "stdin" : path; }

class Loader {
 public:
  explicit Loader(const LoadOptions& options) : options_(options) {}

  Result<void> add_operand(const std::string& path) {
    if (struct stat status{};
        path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      FoundProfile file{path, true};
      std::string_view name = file_name_of(path);
      if (const auto window = WindowFile::named(take_until(name, '.'), {})) {
        file.start = window->start;
        file.merged_span = window->span;
      }
      auto loaded = read(file);
      return loaded ? add(file, std::move(*loaded)) : loaded.error();
    }
    const auto files = find_profiles(path, advice_);
    if (!files) return files.error();
    for (const FoundProfile& file : *files) {
      if (auto added = add(file, read_or_pass_over(file)); !added) return added;
    }
    return {};
  }

  Result<LoadedProfile> finish(std::span<const std::string> operands) && {
    if (!total_ || (total_->profile.entries().empty() && !total_->before)) {
      return nothing_found(operands.size() == 1 ? shown_name(operands[0]) : "the input");
    }
    const auto mention = [this](const Mishaps& mishaps, std::string_view verb,
                                std::string_view which) {
      if (mishaps.count == 0) return;
      const std::string files =
          mishaps.count == 1 ? "1 file" : with_commas(mishaps.count) + " files";
      advice_.push_back({fmt::format("{} {} {}", verb, files, which), mishaps.first_cause});
    };
    mention(damaged_, "the profile lacks", "that cannot be read");
    mention(replaced_, "read the other format of", "that cannot be read");
    mention(vanished_, "the profile lacks", "that went away while the folder was read");
    mention(strangers_, "passed over", "that cannot be read as a profile");
    total_->advice = std::move(advice_);
    return std::move(*total_);
  }

 private:
  // Files in folders that were not read, for one kind of reason.
  struct Mishaps {
    size_t count = 0;
    std::string first_cause;

    void add(const std::string& cause) {
      if (count++ == 0) first_cause = cause;
    }
  };

  // Nothing for a file outside the chosen time.
  Result<std::optional<LoadedProfile>> read(const FoundProfile& file) {
    using Outcome = std::optional<LoadedProfile>;
    if (file.start && !is_chosen(*file.start, file.next_start.value_or(WallTime::max()))) {
      return Outcome();
    }
    const auto opened = file.path == "-" ? UniqueFd() : open_at(AT_FDCWD, file.path);
    if (!opened) return opened.error();
    const int fd = file.path == "-" ? STDIN_FILENO : opened->get();
    auto loaded = read_profile(fd, {.keep_order = options_.keep_order,
                                    .refuse_bad_lines = !file.named_as_profile,
                                    .with_timeline = options_.with_timeline});
    if (!loaded) return loaded.error().within(shown_name(file.path));
    const Metadata& metadata = loaded->profile.metadata;
    // This is what a crash can leave of a file.
    if (!file.twin.empty() && metadata.event.empty() && loaded->profile.entries().empty()) {
      return failure("{} is empty", file.path);
    }
    const WallTime start = file.start ? *file.start : start_of(metadata, fd);
    const auto duration = std::chrono::floor<std::chrono::seconds>(metadata.duration);
    if (!is_chosen(start, start + std::max(duration, file.merged_span))) return Outcome();
    return Outcome(std::move(*loaded));
  }

  // One bad file does not cost the rest of its folder.
  std::optional<LoadedProfile> read_or_pass_over(FoundProfile file) {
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

  Result<void> add(const FoundProfile& file, std::optional<LoadedProfile> loaded) {
    if (!loaded) return {};
    const std::string name = shown_name(file.path);
    ++files_read_;
    for (const Advice& each : loaded->advice)
      advice_.push_back({name + ": " + each.problem, each.fix});
    if (auto merged = add(std::move(*loaded)); !merged) return merged.error().within(name);
    return {};
  }

  Result<void> add(LoadedProfile more) {
    // A window without samples may still have CPU time, which is then not covered.
    const bool has_counted = more.profile.metadata.quality.counted_weight > 0;
    if (more.profile.entries().empty() && !more.before && !has_counted) return {};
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
    if (damaged_.count > 0) return {.cause = damaged_.first_cause};
    if (total_) {
      const Metadata& metadata = total_->profile.metadata;
      const uint64_t counted = metadata.quality.counted_weight;
      return failure("{} has no samples, but {} that samples do not cover", where,
                     metadata.unit == "nanoseconds"
                         ? fmt::format("{:.2f} s of CPU time", seconds_in(Duration(counted)))
                         : fmt::format("{} {}", with_commas(counted), printable(metadata.event)))
          .with_fix(
              "Its processes were shorter than the time between samples. They need a higher rate "
              "(record -F).");
    }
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
        .with_fix(advice_.empty() ? strangers_.first_cause : advice_.front().problem);
  }

  LoadOptions options_;
  std::optional<LoadedProfile> total_;
  std::vector<Advice> advice_;
  size_t files_read_ = 0;
  Mishaps damaged_;
  Mishaps replaced_;  // By their twins.
  Mishaps vanished_;
  Mishaps strangers_;  // They are not named as profiles, and turned out to be none.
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
