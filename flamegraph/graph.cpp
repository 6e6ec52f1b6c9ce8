#include "flamegraph/graph.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace hotline {

Graph::Graph(const Profile* before, const Profile& after, const FlameGraphOptions& options)
    : before_(before), after_(after) {
  const std::vector<uint32_t> label_of = make_labels();
  add_stacks(after, label_of, {before == nullptr ? 1.0 : 0.0, 1}, options.reverse);
  if (before != nullptr) {
    const bool scales = options.normalise && before->whole().samples > 0 && whole_.after > 0;
    add_stacks(*before, std::span(label_of).subspan(after.frames().size()),
               {scales ? whole_.after / before->whole().samples : 1, 0}, options.reverse);
  }
  if (!options.flame_chart) std::ranges::sort(stacks_, {}, &Stack::path);
}

std::vector<uint32_t> Graph::make_labels() {
  std::vector<Label> all;
  for (const Profile* profile : {&after_, before_}) {
    if (profile == nullptr) continue;
    for (const Frame& frame : profile->frames()) {
      all.push_back({frame_text(frame), &frame, profile});
    }
  }

  // Shorter texts first puts line 9 of a function before its line 10.
  std::vector<uint32_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t index) {
    const std::string_view text = all[index].text;
    return std::tuple(text.substr(0, text.rfind(':')), text.size(), text, index);
  });

  std::vector<uint32_t> label_of(all.size());
  for (const uint32_t index : order) {
    if (labels_.empty() || labels_.back().text != all[index].text) {
      labels_.push_back(std::move(all[index]));
    }
    label_of[index] = static_cast<uint32_t>(labels_.size() - 1);
  }
  return label_of;
}

void Graph::add_stacks(const Profile& profile, std::span<const uint32_t> label_of,
                       Counts per_sample, bool reverse) {
  const Cost whole = profile.whole();
  const double mean_period = whole.weight / whole.samples;
  whole_ += {whole.samples * per_sample.before, whole.samples * per_sample.after};
  std::vector<uint32_t> path;
  for (const Profile::Entry& entry : profile.entries()) {
    const double samples = entry.cost.weight / mean_period;
    if (!(samples > 0)) continue;
    path.clear();
    for (StackId stack = entry.stack; stack != StackId::Empty; stack = profile.caller_of(stack)) {
      path.push_back(label_of[static_cast<size_t>(profile.leaf_of(stack))]);
    }
    if (!reverse) std::ranges::reverse(path);
    stacks_.push_back({path, {samples * per_sample.before, samples * per_sample.after}});
    total_ += stacks_.back().counts;
  }
}

}  // namespace hotline
