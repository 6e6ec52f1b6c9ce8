#include "flamegraph/layout.h"

#include <algorithm>
#include <utility>

namespace hotline {
namespace {

void append_children(Box parent, double min_width, std::vector<Box>& boxes) {
  const size_t level = parent.depth;
  double left = parent.left;
  for (auto first = parent.stacks.begin(); first != parent.stacks.end();) {
    const bool goes_on = first->path.size() > level;
    Counts counts = first->counts;
    auto end = first + 1;
    while (end != parent.stacks.end() && end->shared > level) counts += end++->counts;
    if (goes_on && counts.width() >= min_width) {
      boxes.push_back({{first, end}, parent.depth + 1, left, counts});
    }
    left += counts.width();
    first = end;
  }
}

}  // namespace

std::vector<Box> lay_out(const Graph& graph, double min_share) {
  if (graph.stacks().empty()) return {};
  std::vector<Box> boxes = {{graph.stacks(), 0, 0, graph.total()}};
  for (size_t next = 0; next < boxes.size(); ++next) {
    if (next > 0 && graph.labels()[boxes[next].label()].is_fold()) continue;
    append_children(boxes[next], min_share * graph.full_width(), boxes);
  }
  return boxes;
}

void keep_widest(std::vector<Box>& boxes, size_t limit) {
  if (boxes.size() <= limit) return;
  std::ranges::sort(boxes, {},
                    [](const Box& box) { return std::pair(-box.counts.width(), box.depth); });
  boxes.resize(limit);
}

}  // namespace hotline
