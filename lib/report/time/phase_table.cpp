#include "report/time/phase_table.h"

#include <fmt/core.h>

#include "profile/loading/wall_time.h"
#include "report/json.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

double seconds_into(const Profile& profile, WallClock::time_point time) {
  const Metadata& metadata = profile.metadata;
  return seconds_in(time - (metadata.cut ? metadata.cut->run_start : metadata.start));
}

std::string doing_text(const Profile& profile, const Phase& phase, SourceLines& sources,
                       const TextStyle& style) {
  const double total = phase.activities.total();
  if (total == 0) return "idle";
  const Activity activity = phase.activities.ranked().front();
  std::string text =
      fmt::format("{:3.0f}% {}", 100 * phase.activities[activity] / total, name_of(activity));
  constexpr double least_share_of_line = 0.05;
  if (!phase.line || phase.seconds_of_line < least_share_of_line * total) return text;
  return fmt::format("{:13}  {:3.0f}% {}", text, 100 * phase.seconds_of_line / total,
                     sources.quote(profile.frame(*phase.line), style));
}

}  // namespace

std::string phases_text(const Profile& profile, std::span<const Phase> phases,
                        const TextStyle& style) {
  const Duration length = phases.back().span.end - phases.front().span.start;
  const bool with_clock = length >= std::chrono::minutes(10) || profile.metadata.cut;
  const char* const clock_format = length < std::chrono::hours(24) ? "%H:%M:%S  " : "%m-%d %H:%M  ";
  const size_t clock_width = with_clock ? local_text({}, clock_format).size() : 0;
  const int decimals = length < std::chrono::minutes(1) ? 2 : 1;

  std::string text =
      style.paint(
          Tone::Faint,
          fmt::format("{:{}}From (s)    To (s)  Cores    Memory  Activity       Your heaviest line",
                      with_clock ? "Clock" : "", clock_width)) +
      '\n';
  SourceLines sources(profile);
  for (const Phase& phase : phases) {
    if (with_clock) text += local_text(phase.span.start, clock_format);
    text += fmt::format(
        "{:8.{}f}  {:8.{}f}  {:5.1f}  {:>8}  {}\n", seconds_into(profile, phase.span.start),
        decimals, seconds_into(profile, phase.span.end), decimals, phase.cores(),
        phase.resident_bytes > 0 ? bytes_text(static_cast<double>(phase.resident_bytes)) : "",
        doing_text(profile, phase, sources, style));
  }
  return text;
}

std::string phases_json(const Profile& profile, std::span<const Phase> phases) {
  Json list = Json::array();
  for (const Phase& phase : phases) {
    Json row = {{"from", rounded(seconds_into(profile, phase.span.start))},
                {"to", rounded(seconds_into(profile, phase.span.end))},
                {"cores", rounded(phase.cores())},
                {"memory", phase.resident_bytes},
                {"activities", shares_json(phase.activities)}};
    row.update(frame_json(phase.line ? profile.frame(*phase.line) : Frame()));
    row["share"] = phase.line ? rounded(phase.seconds_of_line / phase.activities.total()) : 0;
    list.push_back(std::move(row));
  }
  return Json{{"phases", std::move(list)}}.dump() + '\n';
}

}  // namespace hotline
