#include "flamegraph/stack_order.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(StackOrder, IsThatOfAPlainStableSort) {
  std::mt19937 random(1);
  for (const uint32_t label_count : {1U, 2U, 3U, 4U, 255U, 256U, 4000U, UINT32_MAX}) {
    // Each path continues the start of an earlier one, so that many share a lot, or are equal.
    std::vector<std::vector<uint32_t>> paths = {{}};
    while (paths.size() < 2000) {
      std::vector<uint32_t> path = paths[random() % paths.size()];
      path.resize(path.size() - std::min<size_t>(path.size(), random() % 4));
      for (size_t more = random() % 3 * (random() % 20); more > 0; --more) {
        path.push_back(random() % 2 == 0 ? label_count - 1 : uint32_t(random() % label_count));
      }
      paths.push_back(std::move(path));
    }
    std::vector<Graph::Stack> stacks;
    stacks.reserve(paths.size());
    for (const auto& path : paths) stacks.push_back({path, {0, double(stacks.size())}});

    const std::vector<Graph::Stack> sorted = sorted_by_path(stacks, label_count);
    std::ranges::stable_sort(stacks, std::ranges::lexicographical_compare, &Graph::Stack::path);
    const auto first_place = [](const Graph::Stack& stack) { return stack.counts.after; };
    EXPECT_TRUE(std::ranges::equal(sorted, stacks, {}, first_place, first_place)) << label_count;
  }
}

}  // namespace
}  // namespace hotline
