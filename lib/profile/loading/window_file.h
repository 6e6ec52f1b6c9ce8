#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "profile/loading/wall_time.h"

namespace hotline {

// A stretch of time whose windows the daemon merges into one file. The file is named by the start
// of that time and this suffix: "20261225T050000Z_1h.pb.gz".
struct MergedSpan {
  std::chrono::seconds length;
  std::string_view suffix;
};
inline constexpr MergedSpan merged_hour{std::chrono::hours(1), "_1h"};
inline constexpr MergedSpan merged_day{std::chrono::days(1), "_1d"};

// What its name and age say about a file of the daemon's.
struct WindowFile {
  WallTime start;
  std::chrono::seconds span{};  // Zero for a single window.
  WallTime written;             // For a merged file, when the last of its windows was.

  // `stem` is the name without its extension.
  static std::optional<WindowFile> named(std::string_view stem, WallTime written) {
    const std::optional<WallTime> start = time_in_name(stem);
    if (!start) return std::nullopt;
    for (const MergedSpan& merged : {merged_hour, merged_day}) {
      if (stem.ends_with(merged.suffix)) return WindowFile{*start, merged.length, written};
    }
    return WindowFile{*start, {}, written};
  }

  // The daemon deletes windows only after it has written their merged file, so a reader may find
  // both.
  bool includes(const WindowFile& other) const {
    return other.span < span && other.start >= start && other.start < start + span &&
           other.written <= written;
  }
};

}  // namespace hotline
