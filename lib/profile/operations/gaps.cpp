#include "profile/operations/gaps.h"

#include <algorithm>
#include <vector>

namespace hotline {
namespace {

double weight_through(const Profile& profile, std::string_view marker) {
  const auto is_wanted = [&](const Frame& frame) { return is_marker(frame, marker); };
  if (std::ranges::none_of(profile.frames(), is_wanted)) return 0;

  // A stack's id is greater than its caller's.
  std::vector<bool> is_marked(profile.stack_count());
  for (size_t id = 1; id < is_marked.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    is_marked[id] = is_marked[static_cast<size_t>(profile.caller_of(stack))] ||
                    is_wanted(profile.frame(profile.leaf_of(stack)));
  }
  double weight = 0;
  for (const Profile::Entry& entry : profile.entries()) {
    if (is_marked[static_cast<size_t>(entry.stack)]) weight += entry.cost.weight;
  }
  return weight;
}

}  // namespace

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
