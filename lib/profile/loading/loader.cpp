#include "profile/loading/loader.h"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "profile/loading/file_walk.h"
#include "profile/operations/merge.h"
#include "profile/operations/split.h"
#include "profile/operations/time_span.h"

namespace hotline {
namespace {

WallSpan joined(const std::optional<WallSpan>& first, WallSpan second) {
  if (!first) return second;
  return {std::min(first->start, second.start), std::max(first->end, second.end)};
}

// A pipe gives its content only once.
bool is_pipe(const std::string& path) {
  struct stat status{};
  return path == "-" || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) &&
                         !S_ISDIR(status.st_mode));
}

// Hands over the files' profiles, each cut by itself: a merge of many has much coarser times.
class CuttingWalk {
 public:
  CuttingWalk(std::span<const std::string> operands, const LoadOptions& options)
      : operands_(operands),
        options_(options),
        walk_options_{{.keep_order = options.keep_order,
                       .with_timeline = options.with_timeline || options.from || options.to,
                       .most_intervals = options.from || options.to ? Timeline::most_intervals
                                                                    : options.most_intervals,
                       .is_latin1 = options.is_latin1},
                      options.since,
                      options.until},
        walk_(walk_options_) {}

  Result<void> run(const FileWalk::Visit& visit) {
    if (!options_.from && !options_.to) return walk_.run(operands_, visit);
    const auto visit_cut = [&](LoadedProfile loaded) { return cut(std::move(loaded), visit); };
    const auto is_offset = [](const std::optional<CutPoint>& point) {
      return point && std::holds_alternative<Duration>(*point);
    };
    if (!is_offset(options_.from) && !is_offset(options_.to))
      return walk_.run(operands_, visit_cut);

    // Seconds count from the start of all the files, so those are read twice. Only if that is
    // impossible or needless are they kept in memory.
    std::vector<LoadedProfile> kept;
    const bool keeps_all = std::ranges::any_of(operands_, is_pipe);
    size_t count = 0;
    auto measured = walk_.run(operands_, [&](LoadedProfile loaded) -> Result<void> {
      if (loaded.profile.metadata.start == WallClock::time_point()) return lacks_times();
      extent_ = joined(extent_, extent_of(loaded.profile));
      if (++count == 1 || keeps_all) kept.push_back(std::move(loaded));
      return {};
    });
    if (!measured) return measured;
    if (kept.size() < count) return FileWalk(walk_options_).run(operands_, visit_cut);
    for (LoadedProfile& loaded : kept) {
      if (auto visited = visit_cut(std::move(loaded)); !visited)
        return visited.error().within(name());
    }
    return {};
  }

  std::optional<Metadata::Cut> span_used() const {
    if (!extent_ || !used_) return std::nullopt;
    return Metadata::Cut{extent_->start, *used_};
  }

  std::vector<Advice> advice() const {
    std::vector<Advice> all = walk_.advice();
    if (walk_.has_taken_too_much() && !options_.from && !options_.to) {
      all.push_back({"--since and --until take whole files, and one reaches well beyond that time",
                     "--from and --to cut inside a recording."});
    }
    return all;
  }

  std::string name() const {
    return operands_.size() == 1 ? FileWalk::shown_name(operands_[0]) : "the input";
  }

  Error nothing_found() const {
    if (!extent_) return walk_.nothing_found(name());
    constexpr const char* format = "%Y-%m-%d %H:%M:%S";
    return failure("{} has no samples between --from and --to", name())
        .with_fix(fmt::format(
            "It lasts {:.1f} s, from {} to {}. A plain number is seconds from the start, and 90s "
            "is 90 seconds ago.",
            seconds_in(extent_->length()), local_text(extent_->start, format),
            local_text(extent_->end, format)));
  }

 private:
  WallClock::time_point time_of(const std::optional<CutPoint>& point,
                                WallClock::time_point otherwise) const {
    if (!point) return otherwise;
    if (const auto* time = std::get_if<WallTime>(&*point)) {
      // In nanoseconds, times end in the year 2262.
      return std::clamp(*time, WallTime(), WallTime(std::chrono::years(290)));
    }
    const Duration offset = std::get<Duration>(*point);
    const WallSpan extent = extent_.value_or(WallSpan());
    return (offset < Duration() ? extent.end : extent.start) + offset;
  }

  Result<void> cut(LoadedProfile loaded, const FileWalk::Visit& visit) {
    Profile& profile = loaded.profile;
    if (profile.metadata.start == WallClock::time_point()) return lacks_times();
    const WallSpan whole = extent_of(profile);
    extent_ = joined(extent_, whole);
    const WallSpan span{time_of(options_.from, whole.start), time_of(options_.to, whole.end)};
    if (span.start >= std::min(span.end, whole.end) || span.end <= whole.start) return {};
    if (span.start > whole.start || span.end < whole.end) {
      if (!has_times(profile)) return lacks_times();
      profile = cut_to(profile, span);
    }
    if (profile.metadata.duration > Duration()) used_ = joined(used_, extent_of(profile));
    return visit(std::move(loaded));
  }

  std::span<const std::string> operands_;
  const LoadOptions& options_;
  FileWalk::Options walk_options_;
  FileWalk walk_;
  std::optional<WallSpan> extent_;  // Of all the files, before they were cut.
  std::optional<WallSpan> used_;
};

// A total whose timeline is full would keep few of the new cells. It is much quicker to choose
// those while they are in a small timeline of their own.
Result<void> merge_file(Profile& total, Profile more) {
  if (total.timeline().is_thinned && total.total().samples > 0) {
    const double share = std::min(1.0, more.total().samples / total.total().samples);
    const size_t room = std::llround(share * Timeline::most_cells / 2) + 1;
    if (more.timeline().cells().size() > 2 * room) more.thin_timeline(room);
  }
  return merge(total, more);
}

// Most files are of one part, and need not be copied.
ProfileParts parts_of(Profile profile, const std::function<std::string(const Labels&)>& part_of) {
  std::set<LabelsId> labels;
  for (const Profile::Entry& entry : profile.entries()) labels.insert(entry.labels);
  std::set<std::string> names;
  for (const LabelsId id : labels) names.insert(part_of(profile.labels(id)));
  if (names.size() != 1) return split_profile(profile, part_of);
  std::erase_if(profile.processes,
                [&](const auto& process) { return !names.contains(part_of(process.first)); });
  ProfileParts parts;
  parts.emplace(*names.begin(), std::move(profile));
  return parts;
}

Result<void> add_to(std::optional<LoadedProfile>& total, LoadedProfile more) {
  // A window without samples may still have CPU time, which is then not covered.
  const bool has_counted = more.profile.metadata.quality.counted_weight > 0;
  if (more.profile.entries().empty() && !more.before && !has_counted) return {};
  if (!total) {
    total = std::move(more);
    return {};
  }
  if (!more.before) total->before.reset();
  if (total->before && more.before) {
    if (auto merged = merge(*total->before, *more.before); !merged) return merged;
  }
  return merge_file(total->profile, std::move(more.profile));
}

// A part of a file has that file's length, though its processes may have lived for less.
void shorten_to_its_processes(Profile& part) {
  std::optional<WallSpan> lived;
  for (const auto& [process, usage] : part.processes) lived = joined(lived, usage.lifetime());
  if (!lived) return;
  part.move_start(lived->start);
  part.metadata.duration = std::min(part.metadata.duration, lived->length());
}

Error only_uncovered_time(const std::string& where, const Metadata& metadata) {
  const uint64_t counted = metadata.quality.counted_weight;
  return failure("{} has no samples, but {} that samples do not cover", where,
                 metadata.unit == "nanoseconds"
                     ? fmt::format("{:.2f} s of CPU time", seconds_in(Duration(counted)))
                     : fmt::format("{} {}", with_commas(counted), printable(metadata.event)))
      .with_fix(
          "Its processes were shorter than the time between samples. They need a higher rate "
          "(record -F).");
}

}  // namespace

Result<LoadedProfile> load_profiles(std::span<const std::string> operands,
                                    const LoadOptions& options) {
  CuttingWalk walk(operands, options);
  std::optional<LoadedProfile> total;
  const auto walked = walk.run([&](LoadedProfile more) {
    more.profile.keeps_order = options.keep_order;
    return add_to(total, std::move(more));
  });
  if (!walked) return walked.error();
  if (!total) return walk.nothing_found();
  if (total->profile.entries().empty() && !total->before) {
    return only_uncovered_time(walk.name(), total->profile.metadata);
  }
  total->profile.metadata.cut = walk.span_used();
  total->advice = walk.advice();
  return std::move(*total);
}

Result<std::vector<Advice>> load_profile_parts(
    std::span<const std::string> operands, const LoadOptions& options,
    const std::function<std::string(const Labels&)>& part_of, const PartShelf::Visit& visit) {
  CuttingWalk walk(operands, options);
  PartShelf shelf;
  const auto walked = walk.run([&](LoadedProfile more) -> Result<void> {
    for (auto& [name, part] : parts_of(std::move(more.profile), part_of)) {
      shorten_to_its_processes(part);
      const auto total = shelf.open(name);
      if (!total) return total.error();
      if (auto merged = merge_file(**total, std::move(part)); !merged) return merged;
    }
    return {};
  });
  if (!walked) return walked.error();
  if (shelf.empty()) return walk.nothing_found();
  if (const auto drained = shelf.drain(visit); !drained) return drained.error();
  return walk.advice();
}

}  // namespace hotline
