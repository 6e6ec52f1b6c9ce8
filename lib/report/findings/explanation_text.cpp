#include "report/findings/explanation_text.h"

#include <fmt/format.h>

#include "base/text.h"
#include "profile/operations/time_span.h"
#include "report/findings/rules/rules.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

constexpr std::array<std::string_view, activity_names.size()> activity_phrases = {
    "in Python's interpreter",
    "in native code",
    "compiling",
    "importing",
    "collecting garbage",
    "dispatching calls",
    "waiting for the GIL",
    "in MPI",
    "spinning",
    "in the kernel",
    "asleep"};

std::string_view phrase_for(Activity activity, const Explanation& explanation) {
  if (activity == Activity::Compile && explanation.only_loads_cache) return "loading Numba's cache";
  if (activity == Activity::Gc && explanation.collects_at_exit)
    return "cleaning up as Python exits";
  return activity_phrases[static_cast<size_t>(activity)];
}

// Breaks the text at spaces, and indents each line.
std::string wrapped(std::string_view text, size_t indent) {
  constexpr size_t width = 100;
  std::string lines;
  size_t column = width;
  for (const std::string_view word : split(text, ' ')) {
    const bool fits = column + 1 + word.size() <= width;
    lines += fits ? " " : '\n' + std::string(indent, ' ');
    column = (fits ? column + 1 : indent) + word.size();
    lines += word;
  }
  return lines.substr(1) + '\n';
}

std::string cost_text(const Profile& profile, const Finding& finding) {
  if (finding.kind == memory_growth_kind) {
    return bytes_text(finding.share * static_cast<double>(peak_of(profile.memory).bytes));
  }
  if (!Seconds(profile).are_known()) return counted(std::round(finding.seconds), "sample");
  if (finding.seconds >= 7200) return fmt::format("{:.1f} core-hours", finding.seconds / 3600);
  return fmt::format("{:.{}f} core-seconds", finding.seconds, finding.seconds < 100 ? 1 : 0);
}

}  // namespace

std::string activities_text(const Explanation& explanation) {
  const ActivityMix& activities = explanation.activities;
  std::vector<std::string> parts;
  for (const Activity activity : activities.ranked()) {
    const double share = activities[activity] / activities.total();
    if (share < 0.01) break;
    parts.push_back(fmt::format("{:.0f}% {}", 100 * share, phrase_for(activity, explanation)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string explanation_text(const Profile& profile, const Explanation& explanation,
                             const TextStyle& style) {
  constexpr size_t indent = 8;
  constexpr double few_samples = 100;
  std::string text = activities_text(explanation) + ".\n";
  if (explanation.cores_allowed > 0) {
    text += fmt::format("It used {:.1f} of the {} that it could run on.\n", explanation.cores_used,
                        counted(explanation.cores_allowed, "core"));
  }
  if (explanation.findings.empty() && profile.total().samples < few_samples) {
    return text +
           "\nNo findings: there are too few samples to judge. Record for longer, or raise -F.\n";
  }
  if (explanation.findings.empty()) {
    text += "\nNo findings: nothing that Hotline looks for wastes much of this run.\n";
    const double seconds = explanation.activities.total();
    if (Seconds(profile).are_known() && seconds * Evidence::least_share < Evidence::least_seconds) {
      text += fmt::format("The run is short, and less than {} s never counts.\n",
                          Evidence::least_seconds);
    }
  }
  SourceLines sources(profile);
  for (const Finding& finding : explanation.findings) {
    text += fmt::format("\n{}  {}: {} at stake\n", style.share(finding.share),
                        style.paint(Tone::Strong, finding.kind), cost_text(profile, finding));
    if (finding.line)
      text +=
          fmt::format("{:{}}{}\n", "", indent, sources.quote(profile.frame(*finding.line), style));
    text += wrapped(finding.text, indent) + wrapped("Try: " + finding.advice, indent);
  }
  return text + '\n' +
         style.paint(Tone::Faint,
                     "Hotline does not judge your algorithm, so look at your heaviest lines too: "
                     "`hotline annotate`.") +
         '\n';
}

std::string brief_finding_text(const Profile& profile, const Finding& finding,
                               const TextStyle& style) {
  const std::string place = finding.line ? " at " + style.frame(profile.frame(*finding.line)) : "";
  return fmt::format("{}  {}{}: {}\n{:8}Try: {}\n", style.share(finding.share),
                     style.paint(Tone::Strong, finding.kind), place, finding.text, "",
                     finding.advice);
}

Json explanation_json(const Profile& profile, const Explanation& explanation) {
  const bool has_seconds = Seconds(profile).are_known();
  Json findings = Json::array();
  for (const Finding& finding : explanation.findings) {
    Json row = {{"kind", finding.kind},
                {"share", rounded(finding.share)},
                {"seconds", has_seconds ? rounded(finding.seconds) : 0}};
    row.update(frame_json(finding.line ? profile.frame(*finding.line) : Frame()));
    row.update({{"text", finding.text}, {"advice", finding.advice}});
    findings.push_back(std::move(row));
  }
  return {{"seconds", rounded(explanation.seconds)},
          {"cores_allowed", std::lround(explanation.cores_allowed)},
          {"cores_used", rounded(explanation.cores_used)},
          {"activities", shares_json(explanation.activities)},
          {"findings", std::move(findings)}};
}

}  // namespace hotline
