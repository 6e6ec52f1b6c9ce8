#include "profile/operations/gaps.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace hotline {
namespace {

double weight_through(const Profile& profile, std::string_view marker) {
  const std::vector<bool> is_marked =
      stacks_through(profile, [&](const Frame& frame) { return is_marker(frame, marker); });
  double weight = 0;
  for (const Profile::Entry& entry : profile.entries()) {
    if (is_marked[static_cast<size_t>(entry.stack)]) weight += entry.cost.weight;
  }
  return weight;
}

// Counts the truncated and the unnamed samples from the stacks themselves.
Quality quality_of_stacks(const Profile& profile) {
  struct Flaws {
    bool truncated = false;
    bool unnamed = false;
  };
  std::vector<Flaws> flaws(profile.stack_count());
  for (size_t id = 1; id < flaws.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    flaws[id] = flaws[static_cast<size_t>(profile.caller_of(stack))];
    flaws[id].truncated |= is_marker(frame, markers::truncated);
    if (frame.kind == FrameKind::Native || frame.kind == FrameKind::Jit) {
      flaws[id].unnamed = frame.name.starts_with('[');
    } else if (frame.kind == FrameKind::Interpreted) {
      flaws[id].unnamed = false;
    }
  }
  Quality quality;
  for (const Profile::Entry& entry : profile.entries()) {
    const auto [truncated, unnamed] = flaws[static_cast<size_t>(entry.stack)];
    const auto samples = static_cast<uint64_t>(entry.cost.samples);
    if (truncated) quality.truncated_samples += samples;
    if (unnamed) quality.unnamed_samples += samples;
  }
  return quality;
}

}  // namespace

Quality quality_of_part(const Profile& part, const Profile& whole) {
  Quality quality = quality_of_stacks(part);
  const double share = part.total().samples / std::max(whole.total().samples, 1.0);
  for (const auto figure :
       {&Quality::lost_samples, &Quality::throttles, &Quality::counted_weight}) {
    quality.*figure = std::llround(share * static_cast<double>(whole.metadata.quality.*figure));
  }
  return quality;
}

Gaps gaps_in(const Profile& profile) {
  const auto fraction = [](double part, double of) { return part > 0 && of > 0 ? part / of : 0; };
  const Quality& quality = profile.metadata.quality;
  const Cost whole = profile.whole() + profile.metadata.set_aside.sleep;
  const auto lost = static_cast<double>(quality.lost_samples);
  const auto counted = static_cast<double>(quality.counted_weight);
  const auto share_through = [&](std::string_view marker) {
    return fraction(weight_through(profile, marker), profile.total().weight);
  };
  return {.lost = fraction(lost, lost + whole.samples),
          .truncated = fraction(static_cast<double>(quality.truncated_samples), whole.samples),
          .unnamed = fraction(static_cast<double>(quality.unnamed_samples), whole.samples),
          .unknown_python = share_through(markers::unknown_python_caller),
          .kernel = share_through(markers::kernel),
          .uncovered = fraction(counted - whole.weight, counted)};
}

}  // namespace hotline
