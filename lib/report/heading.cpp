#include "report/heading.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/loading/wall_time.h"
#include "profile/operations/gaps.h"
#include "report/memory/memory_text.h"

namespace hotline {
namespace {

std::string gaps_text(const Profile& profile) {
  const Gaps gaps = gaps_in(profile);
  std::string text;
  const auto mention = [&text](double share, std::string_view what) {
    if (share > 0) text += fmt::format(", {} {}", percent(share), what);
  };
  mention(gaps.lost, "lost");
  mention(gaps.truncated, "truncated");
  mention(gaps.unnamed, "unnamed");
  mention(gaps.unknown_python, markers::unknown_python_caller);
  // The last period of every thread goes unsampled, so a little is always missing.
  constexpr double always_missing = 0.02;
  if (gaps.uncovered > always_missing) mention(gaps.uncovered, "not covered by samples");
  if (const uint64_t throttles = profile.metadata.quality.throttles; throttles > 0) {
    text += ", throttled " + counted(static_cast<double>(throttles), "time");
  }
  return text.empty() ? "" : text.substr(2) + '\n';
}

std::string cut_text(const Profile& profile) {
  if (!profile.metadata.cut) return {};
  const auto& [run_start, span] = *profile.metadata.cut;
  const bool is_one_day = local_text(span.start, "%F") == local_text(span.end, "%F");
  return fmt::format("Only {:.2f} s to {:.2f} s of the run ({} to {}){}\n",
                     seconds_in(span.start - run_start), seconds_in(span.end - run_start),
                     local_text(span.start, "%F %T"),
                     local_text(span.end, is_one_day ? "%T" : "%F %T"),
                     profile.timeline().is_thinned ? "; shares within it are estimates" : "");
}

}  // namespace

std::string heading_text(const Profile& profile, const TextStyle& style) {
  constexpr size_t longest_command = 200;
  const Metadata& metadata = profile.metadata;
  const char* const unfinished = metadata.is_unfinished ? "; saved before the recording ended" : "";
  std::string text;
  if (!metadata.command.empty()) {
    text = style.paint(Tone::Strong, printable(metadata.command.substr(0, longest_command))) + ": ";
  }
  if (shows_memory(metadata)) {
    return text + peak_text(profile) + unfinished + '\n' + cut_text(profile) + gaps_text(profile);
  }
  text += counted(profile.whole().samples, "sample");
  if (!metadata.event.empty()) text += " of " + printable(metadata.event);
  if (metadata.frequency != 0) text += fmt::format(" at {} Hz", metadata.frequency);
  if (metadata.unit == "nanoseconds") {
    text += fmt::format(", {} {}", seconds_text(profile.whole().weight / 1e9),
                        metadata.wall ? "on and off the CPU" : "of CPU time");
  }
  if (metadata.duration > Duration::zero()) {
    text += " in " + seconds_text(seconds_in(metadata.duration));
  }
  return text + unfinished + '\n' + cut_text(profile) + gaps_text(profile);
}

std::string legend_text(const Profile& profile, std::string_view shown, const TextStyle& style) {
  std::string text = shows_memory(profile.metadata) ? memory_legend_text(profile, style) : "";
  if (const IdleThreads& idle = profile.metadata.set_aside; idle.count > 0) {
    text += fmt::format("Set aside: the sleep of {} ({}). Shares are of the rest.\n",
                        counted(static_cast<double>(idle.count), "idle thread"),
                        counted(std::round(idle.sleep.samples), "sample"));
  }
  const auto explain = [&](bool is_shown, std::string_view words) {
    if (is_shown) text += style.paint(Tone::Faint, words) + '\n';
  };
  explain(contains(shown, markers::meanwhile) || contains(shown, "  Meanwhile"),
          "[meanwhile] is what other threads or processes ran while a line waited.");
  explain(contains(shown, markers::filtered),
          "[filtered] is what the filters leave out. With --mine, it is under none of your lines.");
  return text;
}

std::string with_footer(const Profile& profile, const std::string& shown, const TextStyle& style) {
  const std::string_view rule =
      profile.metadata.owners_from_text
          ? "Your code is what does not look like a library, judged by file and module names alone."
          : "Your code is what the recorder found outside system, environment and package folders.";
  return shown + '\n' + legend_text(profile, shown, style) + style.paint(Tone::Faint, rule) + '\n' +
         style.paint(Tone::Faint, "--my-code and --library-code override that.") + '\n';
}

}  // namespace hotline
