#include "report/changes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "report/table.h"

namespace hotline {
namespace {

// A table tests hundreds of rows at once, so the usual two standard errors would flag a dozen by
// chance. Three flag one row in 370.
constexpr double standard_errors_of_noise = 3;

// The two-proportion z-test, with Yates's correction for rows of a few samples.
bool is_within_noise(const Change& change, double samples_before, double samples_after) {
  const double pooled = (change.before * samples_before + change.after * samples_after) /
                        (samples_before + samples_after);
  const double inverse_sizes = 1 / samples_before + 1 / samples_after;
  const double standard_error = std::sqrt(std::max(0.0, pooled * (1 - pooled)) * inverse_sizes);
  const double difference = std::abs(change.after - change.before) - inverse_sizes / 2;
  return !(difference > standard_errors_of_noise * standard_error);  // Also without samples.
}

}  // namespace

std::vector<Change> changes_between(const Profile& before, const Profile& after, Grouping grouping,
                                    Measure measure) {
  std::map<std::string, Change> by_text;
  const auto enter = [&](const Profile& profile, double Change::* share) {
    for (const Row& row : rows_by(profile, grouping)) {
      if (row.weight(measure) == 0) continue;
      Change& change = by_text.try_emplace(row.text, Change{row.frame}).first->second;
      change.*share = share_of(profile, row.weight(measure));
    }
  };
  enter(before, &Change::before);
  enter(after, &Change::after);

  std::vector<Change> changes;
  for (auto& [text, change] : by_text) {
    change.is_noise = is_within_noise(change, before.whole().samples, after.whole().samples);
    changes.push_back(std::move(change));
  }
  std::ranges::sort(changes, {}, [](const Change& change) {
    return std::tuple(change.is_noise, -std::abs(change.after - change.before),
                      std::string_view(change.frame.name), change.frame.line);
  });
  return changes;
}

std::string changes_text(std::span<const Change> changes, std::string_view title, size_t limit,
                         const TextStyle& style) {
  std::string text =
      style.paint(Tone::Faint, fmt::format("Before   After  Change         {}", title)) + '\n';
  const std::span<const Change> shown = changes.first(std::min(limit, changes.size()));
  for (const Change& change : shown) {
    const double points = 100 * (change.after - change.before);
    const Tone direction = points > 0 ? Tone::Hot : Tone::Good;
    const std::string verdict =
        fmt::format("{:+6.1f} {:6}", points, change.is_noise ? "noise" : "");
    text += fmt::format("{:>6}  {:>6}  {}  {}\n", percent(change.before), percent(change.after),
                        style.paint(change.is_noise ? Tone::Faint : direction, verdict),
                        style.frame(change.frame));
  }
  text += more_rows_text(changes.size() - shown.size(), style);
  if (std::ranges::all_of(changes, &Change::is_noise)) {
    text += "\nNo share has changed by more than sampling alone could explain.\n";
  }
  return text;
}

}  // namespace hotline
