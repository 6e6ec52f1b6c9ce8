#include "report/diff/changes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "profile/operations/noise.h"
#include "profile/operations/time_span.h"
#include "report/json.h"
#include "report/table.h"

namespace hotline {
namespace {

// The two-proportion z-test, with Yates's correction for rows of a few samples.
bool is_same_share(const Change& change, double samples_before, double samples_after) {
  const double before = change.before.share;
  const double after = change.after.share;
  const double pooled =
      (before * samples_before + after * samples_after) / (samples_before + samples_after);
  const double inverse_sizes = 1 / samples_before + 1 / samples_after;
  const double standard_error = std::sqrt(std::max(0.0, pooled * (1 - pooled)) * inverse_sizes);
  const double difference = std::abs(after - before) - inverse_sizes / 2;
  return !(difference > standard_errors_of_noise * standard_error);  // Also without samples.
}

// Each line's memory is estimated from faults that are some megabytes apart.
bool is_same_memory(const Change& change, Scale scale, double whole_before, double whole_after) {
  const double before = change.before.absolute;
  const double after = change.after.absolute;
  const double expected = scale == Scale::Share ? before * whole_after / whole_before : before;
  return std::abs(after - expected) <= 4e6 + 0.02 * std::max(expected, after);
}

std::string ratio_text(const Change& change) {
  if (change.is_noise) return "noise";
  if (change.before.absolute == 0) return "new";
  if (change.after.absolute == 0) return "gone";
  return fmt::format("{:+.0f}%", 100 * (change.after.absolute / change.before.absolute - 1));
}

std::string figures_text(const Change& change, Scale scale, const TextStyle& style) {
  const double growth = change.after.in(scale)-change.before.in(scale);
  const Tone direction = growth > 0 ? Tone::Hot : Tone::Good;
  const Tone tone = change.is_noise ? Tone::Faint : direction;
  if (scale == Scale::Share) {
    return fmt::format(
        "{:>6}  {:>6}  {}", percent(change.before.share), percent(change.after.share),
        style.paint(tone,
                    fmt::format("{:+6.1f} {:6}", 100 * growth, change.is_noise ? "noise" : "")));
  }
  const auto text_of = scale == Scale::Memory ? bytes_text : seconds_text;
  const auto amount_text = [&](const Amount& amount) {
    return fmt::format("{:>8} {:>6}", text_of(amount.absolute), percent(amount.share));
  };
  const std::string difference = (growth < 0 ? "-" : "+") + text_of(std::abs(growth));
  return fmt::format("{}  {}  {}", amount_text(change.before), amount_text(change.after),
                     style.paint(tone, fmt::format("{:>8} {:>6}", difference, ratio_text(change))));
}

}  // namespace

std::string_view name_of(Scale scale) {
  if (scale == Scale::Memory) return "bytes";
  return scale == Scale::Time ? "time" : "share";
}

Comparison compare(const Profile& before, const Profile& after, Grouping grouping, Measure measure,
                   Scale scale) {
  std::map<std::string, Change> by_text;
  const auto enter = [&](const Profile& profile, Amount Change::* side) {
    const double per_weight = Seconds(profile).per_weight();
    for (const Row& row : rows_by(profile, grouping)) {
      const double weight = row.weight(measure);
      if (weight == 0) continue;
      by_text.try_emplace(row.text, Change{row.frame}).first->second.*
          side = {share_of(profile, weight), weight * per_weight};
    }
    return Amount{1, profile.whole().weight * per_weight};
  };
  Comparison comparison{.scale = scale};
  comparison.after = enter(after, &Change::after);
  comparison.before = enter(before, &Change::before);

  const SampleLengths lengths{Seconds(before).per_sample(), Seconds(after).per_sample()};
  for (auto& [text, change] : by_text) {
    change.is_noise = scale == Scale::Time
                          ? lengths.is_noise(change.before.absolute, change.after.absolute)
                          : is_same_share(change, before.whole().samples, after.whole().samples);
    if (shows_memory(after.metadata)) {
      change.is_noise = is_same_memory(change, scale, before.whole().weight, after.whole().weight);
    }
    comparison.changes.push_back(std::move(change));
  }
  std::ranges::sort(comparison.changes, {}, [scale](const Change& change) {
    return std::tuple(change.is_noise, -std::abs(change.after.in(scale)-change.before.in(scale)),
                      std::string_view(change.frame.name), change.frame.line);
  });
  return comparison;
}

std::string changes_text(const Comparison& comparison, std::string_view title, size_t limit,
                         const TextStyle& style) {
  const bool is_time = comparison.scale == Scale::Time;
  const std::string_view columns = comparison.scale != Scale::Share
                                       ? "  Before            After           Change"
                                       : "Before   After  Change";
  std::string text = style.paint(Tone::Faint, fmt::format("{}         {}", columns, title)) + '\n';
  const std::span<const Change> changes = comparison.changes;
  const std::span<const Change> shown = changes.first(std::min(limit, changes.size()));
  for (const Change& change : shown) {
    text += fmt::format("{}  {}\n", figures_text(change, comparison.scale, style),
                        style.frame(change.frame));
  }
  text += more_rows_text(changes.size() - shown.size(), style);
  if (std::ranges::all_of(changes, &Change::is_noise)) {
    text += is_time
                ? "\nNo time has changed by more than chance could explain.\n"
                : fmt::format("\nNo {} has changed by more than sampling alone could explain.\n",
                              comparison.scale == Scale::Share ? "share" : "memory");
  }
  return text;
}

std::string changes_json(const Comparison& comparison, size_t limit) {
  const Scale scale = comparison.scale;
  Json rows = Json::array();
  for (const Change& change :
       std::span(comparison.changes).first(std::min(limit, comparison.changes.size()))) {
    rows.push_back(frame_json(change.frame));
    rows.back().update({{"before", rounded(change.before.in(scale))},
                        {"after", rounded(change.after.in(scale))},
                        {"noise", change.is_noise}});
  }
  const Json document = {{"scale", name_of(scale)},
                         {"before", rounded(comparison.before.in(scale))},
                         {"after", rounded(comparison.after.in(scale))},
                         {"rows", std::move(rows)}};
  return document.dump() + '\n';
}

}  // namespace hotline
