// Comparing two paths is slow: they often share a long start, and lie far apart in memory. So the
// first few labels of each path are packed into a number, and the numbers are sorted. Each run of
// equal numbers is then sorted in the same way by the labels that come next.

#include "flamegraph/stack_order.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

namespace hotline {
namespace {

struct SortKey {
  uint64_t packed_labels = 0;
  size_t stack = 0;

  bool operator<(SortKey other) const {
    return packed_labels != other.packed_labels ? packed_labels < other.packed_labels
                                                : stack < other.stack;
  }
};

// Stacks that have their first `depth` labels in common.
struct UnsortedRun {
  std::span<SortKey> keys;
  size_t depth = 0;
};

// As many labels as fit, from `depth` on. Each is stored plus one, and 0 means that the path ended.
uint64_t pack_labels(std::span<const uint32_t> path, size_t depth, size_t label_bits) {
  uint64_t packed = 0;
  for (size_t bits = label_bits; bits <= 64; bits += label_bits, ++depth) {
    packed = packed << label_bits | (depth < path.size() ? path[depth] + 1 : 0);
  }
  return packed;
}

}  // namespace

std::vector<Graph::Stack> sorted_by_path(std::span<const Graph::Stack> stacks, size_t label_count) {
  const size_t label_bits = std::bit_width(label_count | 1);
  std::vector<SortKey> keys(stacks.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i].stack = i;

  for (std::vector<UnsortedRun> pending = {{keys}}; !pending.empty();) {
    const auto [run, depth] = pending.back();
    pending.pop_back();
    for (SortKey& key : run)
      key.packed_labels = pack_labels(stacks[key.stack].path, depth, label_bits);
    std::ranges::sort(run, std::less<>());
    for (auto first = run.begin(); first != run.end();) {
      const uint64_t packed = first->packed_labels;
      const auto end =
          std::find_if(first, run.end(), [&](SortKey key) { return key.packed_labels != packed; });
      const bool paths_ended = packed % (uint64_t{1} << label_bits) == 0;
      if (end - first > 1 && !paths_ended)
        pending.push_back({{first, end}, depth + 64 / label_bits});
      first = end;
    }
  }

  std::vector<Graph::Stack> sorted;
  sorted.reserve(keys.size());
  for (const SortKey key : keys) sorted.push_back(stacks[key.stack]);
  return sorted;
}

}  // namespace hotline
