#include "tools/hotline/recording/record_summary.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "profile/operations/value_choice.h"
#include "report/memory/memory_text.h"
#include "report/summary.h"
#include "sampling/sampler_names.h"
#include "tools/hotline/common/console.h"

namespace hotline {
namespace {

constexpr double worth_a_note = 0.05;
// Every thread ends partway through a period, so a few samples are always missing.
constexpr double few_missing = 10;

std::vector<Advice> advice_on(const Profile& profile, const Gaps& gaps, const SamplerSetup& setup) {
  const Quality& quality = profile.metadata.quality;
  if (profile.entries().empty()) {
    return {{"there are no samples: the target ran for less than one period, or slept",
             "Record for longer, raise -F, or count sleep too with --wall."}};
  }
  std::vector<Advice> advice;
  if (setup.event.ends_with("-faults") && profile.memory.empty()) {
    advice.push_back({"page faults do not show who holds memory: one can take 4 kB or 2 MB",
                      "`hotline record --memory` does."});
  }
  if (quality.lost_samples > 0) {
    advice.push_back(
        {fmt::format("{} records were lost to a full ring", with_commas(quality.lost_samples)),
         "Lower -F, or leave a CPU free for hotline."});
  }
  if (quality.throttles > 0) {
    advice.push_back(
        {fmt::format("the kernel throttled sampling {} times", with_commas(quality.throttles)),
         "Lower -F. Its limit is kernel.perf_event_max_sample_rate, which it lowers by itself when "
         "samples take long."});
  }
  std::ranges::move(advice_on_stacks(gaps), std::back_inserter(advice));
  const double missing_samples = profile.whole().samples * gaps.uncovered / (1 - gaps.uncovered);
  if (gaps.uncovered >= 2 * worth_a_note && quality.lost_samples == 0 && quality.throttles == 0 &&
      !setup.shares_pmu && missing_samples >= few_missing) {
    advice.push_back(
        {fmt::format("{:.0f}% of the target's {} is in no sample", 100 * gaps.uncovered,
                     setup.event),
         "Threads and processes that run for less than one period get none: raise -F."});
  }
  return advice;
}

// Empty for a recording without --memory.
std::string memory_summary_text(const Profile& profile) {
  constexpr size_t most_lines = 5;
  if (profile.memory.empty()) return {};
  const Result<Profile> memory = with_memory_as_weight(profile);
  if (!memory) return {};
  return fmt::format(
      "{}:\n{}`hotline report --memory` and `annotate --memory` show more.\n\n", peak_text(*memory),
      memory_lines_text(*memory, most_lines, {.colour = wants_colour(STDERR_FILENO)}));
}

}  // namespace

std::vector<Advice> advice_on_stacks(const Gaps& gaps) {
  std::vector<Advice> advice;
  if (gaps.unnamed >= worth_a_note) {
    advice.push_back(
        {fmt::format("{:.0f}% of the samples are in code without a name", 100 * gaps.unnamed),
         "Install the debug symbols of the modules in brackets, or have a JIT write a perf map."});
  }
  return advice;
}

void print_summary(const Profile& profile, const SamplerSetup& setup,
                   std::span<const std::string> written, std::span<const Advice> advice,
                   const std::optional<Advice>& early_end) {
  const Gaps gaps = gaps_in(profile);
  const auto if_any = [](double share, std::string_view marker) {
    return share > 0 ? fmt::format(", {:.1f}% {}", 100 * share, marker) : "";
  };
  std::string text = fmt::format(
      "hotline: {} samples of {}{} in {:.1f} s, at {} Hz with the {} sampler\n"
      "  {:.1f}% lost, {:.1f}% truncated, {:.1f}% unnamed, {:.1f}% not covered by samples{}\n",
      with_commas(static_cast<uint64_t>(profile.total().samples)), printable(setup.event),
      profile.metadata.wall ? " and sleep" : "", seconds_in(profile.metadata.duration),
      setup.frequency, name_of(setup.kind), 100 * gaps.lost, 100 * gaps.truncated,
      100 * gaps.unnamed, 100 * gaps.uncovered,
      if_any(gaps.unknown_python, markers::unknown_python_caller));
  std::vector<Advice> notes(advice.begin(), advice.end());
  if (early_end) notes.push_back(*early_end);
  // With fewer samples than this, percentages are mostly noise.
  constexpr double few_samples = 100;
  if (!early_end || profile.total().samples >= few_samples) {
    std::ranges::move(advice_on(profile, gaps, setup), std::back_inserter(notes));
  }

  // All of it should fit on a small terminal, below the command. A note takes two lines.
  constexpr size_t most_lines = 20;
  constexpr size_t own_lines = 4;
  const size_t room = most_lines - std::min(most_lines, own_lines + 2 * notes.size());
  const std::string summary = summary_text(profile, room, {.colour = wants_colour(STDERR_FILENO)});
  if (!summary.empty()) text += summary + '\n';
  text += memory_summary_text(profile);
  if (!written.empty()) {
    text += printable(fmt::format("hotline: wrote {}", fmt::join(written, ", "))) + '\n';
  }
  print_status(text);
  std::ranges::for_each(notes, print_advice);
}

}  // namespace hotline
