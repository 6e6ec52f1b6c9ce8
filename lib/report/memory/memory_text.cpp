#include "report/memory/memory_text.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/loading/wall_time.h"
#include "report/source/source_lines.h"
#include "report/source/user_lines.h"

namespace hotline {
namespace {

constexpr auto memory_markers = std::to_array<std::pair<std::string_view, std::string_view>>({
    {markers::before_recording, "was resident when Hotline attached"},
    {markers::mapped_files, "is programs, libraries and privately mapped files"},
    {markers::unplaced, "is memory for which no sample shows a line"},
});

bool is_memory_marker(const Frame& frame) {
  return std::ranges::any_of(memory_markers,
                             [&](const auto& marker) { return is_marker(frame, marker.first); });
}

}  // namespace

std::string peak_text(const Profile& memory) {
  const Metadata& metadata = memory.metadata;
  std::string text = bytes_text(memory.whole().weight) + " resident at the peak";
  if (!metadata.peak_time) return text;
  const auto start = metadata.cut ? metadata.cut->run_start : metadata.start;
  const Duration offset = std::max(Duration(*metadata.peak_time - start), Duration());
  return fmt::format("{}, {} after the start ({})", text, seconds_text(seconds_in(offset)),
                     local_text(*metadata.peak_time, "%F %T"));
}

std::string memory_lines_text(const Profile& memory, size_t limit, const TextStyle& style) {
  constexpr double least_share = 0.01;
  const UserLines lines(memory);
  std::map<std::optional<FrameId>, double> by_line;
  for (const Profile::Entry& entry : memory.entries()) {
    std::optional<FrameId> line = lines[entry.stack];
    if (entry.stack != StackId::Empty &&
        is_memory_marker(memory.frame(memory.leaf_of(entry.stack))))
      line = memory.leaf_of(entry.stack);
    by_line[line] += entry.cost.weight;
  }
  std::vector<std::pair<std::optional<FrameId>, double>> rows(by_line.begin(), by_line.end());
  std::ranges::sort(rows, {}, [](const auto& row) { return std::pair(-row.second, row.first); });
  rows.resize(std::min(rows.size(), limit));

  SourceLines sources(memory);
  std::string text;
  for (const auto& [line, bytes] : rows) {
    if (share_of(memory, bytes) < least_share) break;
    text += fmt::format(
        "{} {:>7}  {}\n", style.share(share_of(memory, bytes)), bytes_text(bytes),
        line ? sources.quote(memory.frame(*line), style) : "(under none of your lines)");
  }
  return text;
}

std::string memory_legend_text(const Profile& memory, const TextStyle& style) {
  const auto line = [&](std::string_view words) { return style.paint(Tone::Faint, words) + '\n'; };
  std::string text =
      line(
          "Memory stays with the line that first touched it, even if an allocator has reused it.") +
      line("The peak is the largest snapshot; a very brief one can fall between two.");
  for (const auto& marker : memory_markers) {
    const auto is_it = [&](const Frame& frame) { return is_marker(frame, marker.first); };
    if (std::ranges::any_of(memory.frames(), is_it)) {
      text += line(fmt::format("{} {}.", marker.first, marker.second));
    }
  }
  return text;
}

}  // namespace hotline
