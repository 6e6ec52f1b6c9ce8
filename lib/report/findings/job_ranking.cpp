#include "report/findings/job_ranking.h"

#include <algorithm>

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

JobRanking::JobRanking(const ProfileParts& jobs) {
  for (const auto& [name, profile] : jobs) {
    Job& job = jobs_.emplace_back(Job{name, &profile, explain(profile)});
    for (const Finding& finding : job.explanation.findings) job.wasted += finding.seconds;
  }
  std::ranges::sort(jobs_, {}, [](const Job& job) { return std::pair(-job.wasted, job.name); });
}

std::string JobRanking::text(size_t limit, const TextStyle& style) const {
  const std::span<const Job> shown = std::span(jobs_).first(std::min(limit, jobs_.size()));
  size_t width = std::string_view("Job").size();
  for (const Job& job : shown) width = std::max(width, job.name.size());
  std::string text =
      style.paint(
          Tone::Faint,
          fmt::format("At stake      Used  Cores used  {:{}}  Costliest finding", "Job", width)) +
      '\n';
  for (const auto& [name, profile, explanation, wasted] : shown) {
    std::string verdict = "none";
    if (!explanation.findings.empty()) {
      const Finding& first = explanation.findings.front();
      verdict = fmt::format("{} {}", percent(first.share), first.kind);
      if (first.line) verdict += " at " + style.frame(profile->frame(*first.line));
    }
    const std::string cores =
        explanation.cores_allowed > 0
            ? fmt::format("{:.1f} of {}", explanation.cores_used, explanation.cores_allowed)
            : fmt::format("{:.1f}", explanation.cores_used);
    text += fmt::format("{:>8}  {:>8}  {:>10}  {:{}}  {}; {}\n", hours_text(wasted),
                        hours_text(explanation.cores_used * explanation.seconds), cores,
                        printable(name), width, verdict, busiest_command(*profile));
  }
  return text + more_rows_text(jobs_.size() - shown.size(), style) + '\n' +
         style.paint(Tone::Faint,
                     "The first two columns are core-hours. Give explain one job's folder to see "
                     "its findings in full.") +
         '\n';
}

std::string JobRanking::json(size_t limit) const {
  Json list = Json::array();
  for (const auto& [name, profile, explanation, wasted] :
       std::span(jobs_).first(std::min(limit, jobs_.size()))) {
    list.push_back({{"job", printable(name)},
                    {"command", busiest_command(*profile)},
                    {"wasted_core_hours", wasted / seconds_in_an_hour}});
    list.back().update(explanation_json(*profile, explanation));
  }
  return Json{{"jobs", std::move(list)}}.dump() + '\n';
}

}  // namespace hotline
