#include "report/findings/job_ranking.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/text.h"
#include "report/findings/evidence.h"
#include "report/findings/explanation.h"
#include "report/findings/explanation_text.h"
#include "report/table.h"

namespace hotline {
namespace {

constexpr double seconds_in_an_hour = 3600;

std::string busiest_command(const Profile& profile) {
  Tally<std::string_view> commands;
  for (const Profile::Entry& entry : profile.entries()) {
    commands.add(profile.labels(entry.labels).command, entry.cost.weight);
  }
  return printable(commands.heaviest());
}

std::string hours_text(double seconds) {
  const double hours = seconds / seconds_in_an_hour;
  return fmt::format("{:.{}f}", hours, hours > 0 && hours < 0.1 ? 4 : 1);
}

}  // namespace

std::string JobRanking::job_of(const Labels& labels) {
  if (!labels.job.empty()) return labels.job;
  return fmt::format("({})", labels.command.empty() ? "no job" : labels.command);
}

void JobRanking::add(const std::string& name, const Profile& profile) {
  const Explanation explanation = explain(profile);
  double wasted = 0;
  for (const Finding& finding : explanation.findings) wasted += finding.seconds;
  const std::string command = busiest_command(profile);

  std::string verdict = "none";
  if (!explanation.findings.empty()) {
    const Finding& first = explanation.findings.front();
    verdict = fmt::format("{} {}", percent(first.share), first.kind);
    if (first.line) verdict += " at " + frame_text(profile.frame(*first.line));
  }
  std::string cores = fmt::format("{:.1f}", explanation.cores_used);
  if (explanation.cores_allowed > 0) cores += fmt::format(" of {}", explanation.cores_allowed);
  Json json = {{"job", printable(name)},
               {"command", command},
               {"wasted_core_hours", wasted / seconds_in_an_hour}};
  json.update(explanation_json(profile, explanation));
  jobs_.emplace(wasted,
                Job{fmt::format("{:>8}  {:>8}  {:>12}", hours_text(wasted),
                                hours_text(explanation.cores_used * explanation.seconds), cores),
                    printable(name), fmt::format("{}; {}", verdict, command), json.dump()});
}

std::string JobRanking::text(size_t limit, const TextStyle& style) const {
  limit = std::min(limit, jobs_.size());
  auto shown = jobs_ | std::views::values | std::views::take(limit);
  size_t width = std::string_view("Job").size();
  for (const Job& job : shown) width = std::max(width, job.name.size());
  std::string text =
      style.paint(
          Tone::Faint,
          fmt::format("At stake      Used    Cores used  {:{}}  Costliest finding", "Job", width)) +
      '\n';
  for (const Job& job : shown)
    text += fmt::format("{}  {:{}}  {}\n", job.figures, job.name, width, job.verdict);
  return text + more_rows_text(jobs_.size() - limit, style) + '\n' +
         style.paint(
             Tone::Faint,
             "The first two columns are core-hours. Idle cores are at stake too, though not used.\n"
             "Give explain one job's folder to see its findings in full.") +
         '\n';
}

std::string JobRanking::json(size_t limit) const {
  std::string list;
  for (const Job& job :
       jobs_ | std::views::values | std::views::take(std::min(limit, jobs_.size()))) {
    list += (list.empty() ? "" : ",") + job.json;
  }
  return fmt::format("{{\"jobs\":[{}]}}\n", list);
}

}  // namespace hotline
