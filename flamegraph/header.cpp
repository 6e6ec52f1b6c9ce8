#include "flamegraph/header.h"

#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "flamegraph/markup.h"
#include "profile/operations/gaps.h"

namespace hotline {
namespace {

void append_fact(std::string& facts, std::string_view fact) {
  if (!facts.empty()) facts += " · ";
  facts += fact;
}

std::string title_of(const Graph& graph, const FlameGraphOptions& options) {
  if (!options.title.empty()) return options.title;
  if (graph.before() != nullptr) return "Differential Flame Graph";
  if (const std::string& command = graph.after().metadata.command; !command.empty()) {
    // Without the program's folder, which would crowd out the arguments.
    return command.substr(command.rfind('/', command.find(' ')) + 1);
  }
  if (options.flame_chart) return "Flame Chart";
  return options.inverted ? "Icicle Graph" : "Flame Graph";
}

std::string duration_text(Duration duration) {
  const double seconds = seconds_in(duration);
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string count_with_name(double samples, const FlameGraphOptions& options) {
  const std::string count = decimal_with_commas(samples * options.factor);
  const bool is_one_sample = count == "1" && options.count_name == "samples";
  return fmt::format("{} {}", count, is_one_sample ? "sample" : options.count_name);
}

std::string facts_of(const Profile& profile, const FlameGraphOptions& options) {
  const Metadata& metadata = profile.metadata;
  std::string facts = metadata.event;
  if (!facts.empty() && metadata.frequency != 0) {
    facts += fmt::format(" at {} Hz", metadata.frequency);
  }
  if (metadata.wall) append_fact(facts, "wall time");
  if (metadata.duration > Duration::zero()) append_fact(facts, duration_text(metadata.duration));
  if (metadata.cut) {
    facts += fmt::format(", from {:.2f} s on",
                         seconds_in(metadata.cut->span.start - metadata.cut->run_start));
  }
  if (shows_memory(metadata)) {
    append_fact(facts, count_with_name(profile.whole().samples / bytes_per_count, options) +
                           " at the peak, by first touch");
  } else {
    append_fact(facts, count_with_name(profile.whole().samples, options));
    if (options.total > profile.whole().samples) {
      facts += " of " + decimal_with_commas(options.total * options.factor);
    }
  }
  if (profile.out_of_focus.weight > 0) {
    facts +=
        fmt::format(", {:.1f}% in focus", 100 * profile.total().weight / profile.whole().weight);
  }
  if (const IdleThreads& idle = metadata.set_aside; idle.count > 0) {
    append_fact(facts, fmt::format("{} idle thread{} set aside ({})", with_commas(idle.count),
                                   idle.count == 1 ? "" : "s",
                                   count_with_name(idle.sleep.samples, options)));
  }
  return facts;
}

void append_loss(std::string& loss, const Profile& profile, std::string_view when) {
  const auto append_share = [&](double share, std::string_view what) {
    if (share == 0) return;
    append_fact(loss, share < 0.001 ? fmt::format("<0.1% {}{}", what, when)
                                    : fmt::format("{:.1f}% {}{}", 100 * share, what, when));
  };
  const Gaps gaps = gaps_in(profile);
  append_share(gaps.lost, "lost");
  append_share(gaps.truncated, "truncated");
  append_share(gaps.unnamed, "unnamed");
  append_share(gaps.unknown_python, markers::unknown_python_caller);
  if (profile.metadata.quality.throttles != 0) append_fact(loss, fmt::format("throttled{}", when));
}

std::vector<Swatch> legend_of(const Graph& graph, const FlameGraphOptions& options) {
  if (graph.before() != nullptr) {
    const ChangeScale scale = change_scale(options.negate);
    return {{"Gone", scale.front()},
            {"Halved", colour_of_change(scale, 2, 1)},
            {"Unchanged", colour_of_change(scale, 1, 1)},
            {"Doubled", colour_of_change(scale, 1, 2)},
            {"New", scale.back()}};
  }
  if (options.palette != Palette::Ownership) return {};

  std::array<bool, categories.size()> is_used{};
  for (const Graph::Label& label : graph.labels()) is_used[category_of(*label.frame)] = true;
  std::vector<Swatch> legend;
  for (size_t category = 0; category < neutral_category; ++category) {
    if (is_used[category]) legend.push_back(categories[category]);
  }
  return legend;
}

}  // namespace

Header make_header(const Graph& graph, const FlameGraphOptions& options) {
  Header header{.title = title_of(graph, options),
                .subtitle = options.subtitle,
                .facts = facts_of(graph.after(), options),
                .legend = legend_of(graph, options)};
  if (graph.before() == nullptr) {
    append_loss(header.loss, graph.after(), "");
    return header;
  }
  header.facts = fmt::format("Before: {}{} → after: {}", facts_of(*graph.before(), options),
                             options.normalise ? " (scaled to match)" : "", header.facts);
  append_loss(header.loss, *graph.before(), " before");
  append_loss(header.loss, graph.after(), " after");
  return header;
}

}  // namespace hotline
