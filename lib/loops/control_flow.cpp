#include "loops/control_flow.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "unwind/instruction.h"

namespace hotline::loops {
namespace {

struct Step {
  uint32_t start = 0;
  uint32_t end = 0;
  bool falls_through = false;
  std::optional<int64_t> target;
};

// Up to the first bytes that are no instruction.
std::vector<Step> steps_of(Bytes function) {
  using enum arch::Instruction::Flow;
  std::vector<Step> steps;
  for (uint32_t at = 0; const auto decoded = arch::decode_instruction(function.subspan(at));) {
    const auto flow = decoded->flow;
    Step step{at, at + decoded->length, flow == Next || flow == Call || flow == Branch};
    if (flow == Branch || flow == Jump) step.target = int64_t{step.end} + decoded->distance;
    steps.push_back(step);
    at = step.end;
  }
  return steps;
}

std::vector<Block> blocks_of(Bytes function) {
  const std::vector<Step> steps = steps_of(function);
  std::vector<bool> starts_block(function.size() + 1);
  for (const Step& step : steps) {
    if (step.target || !step.falls_through) starts_block[step.end] = true;
    if (step.target && static_cast<uint64_t>(*step.target) < function.size()) {
      starts_block[*step.target] = true;
    }
  }
  std::vector<Block> blocks;
  std::vector<Step> last_steps;
  for (const Step& step : steps) {
    if (blocks.empty() || starts_block[step.start]) {
      blocks.push_back({step.start});
      last_steps.emplace_back();
    }
    blocks.back().end = step.end;
    last_steps.back() = step;
  }
  const auto link = [&](Block& from, int64_t offset) {
    const auto to = std::ranges::lower_bound(blocks, offset, {}, &Block::start);
    if (to != blocks.end() && to->start == offset) {
      from.next.push_back(static_cast<uint32_t>(to - blocks.begin()));
    } else {
      from.can_leave = true;
    }
  };
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (last_steps[i].falls_through) link(blocks[i], blocks[i].end);
    if (const auto target = last_steps[i].target) link(blocks[i], *target);
  }
  return blocks;
}

// A depth-first search numbers the blocks. An edge to a block that the search is still inside
// closes a loop, and that block is the loop's head.
class LoopFinder {
 public:
  explicit LoopFinder(std::vector<Block> blocks)
      : blocks_(std::move(blocks)), nodes_(blocks_.size()) {
    // The cases of a switch are reached through a table, so each starts a search of its own.
    for (uint32_t root = 0; root < blocks_.size(); ++root) {
      if (nodes_[root].entered == 0) search_from(root);
    }
  }

  std::vector<LoopBody> innermost() && {
    std::vector<LoopBody> found;
    for (const uint32_t head : inner_heads_first_) {
      if (const auto members = claim_members(head)) found.push_back(body_of(*members));
    }
    return found;
  }

 private:
  struct Node {
    uint32_t entered = 0;  // When the search came to it, and when it left. 0 is not yet.
    uint32_t left = 0;
    std::vector<uint32_t> previous;
    bool is_head = false;
    std::optional<uint32_t> loop;  // The head of the innermost loop that it is known to be in.
    uint32_t index_in_loop = 0;
  };

  void search_from(uint32_t root) {
    std::vector<std::pair<uint32_t, size_t>> path{{root, 0}};
    nodes_[root].entered = ++clock_;
    while (!path.empty()) {
      const uint32_t block = path.back().first;
      const size_t edge = path.back().second++;
      if (edge == blocks_[block].next.size()) {
        nodes_[block].left = ++clock_;
        if (nodes_[block].is_head) inner_heads_first_.push_back(block);
        path.pop_back();
        continue;
      }
      const uint32_t next = blocks_[block].next[edge];
      Node& node = nodes_[next];
      node.previous.push_back(block);
      if (node.entered == 0) {
        node.entered = ++clock_;
        path.emplace_back(next, 0);
      } else if (node.left == 0) {
        node.is_head = true;
      }
    }
  }

  // The blocks that the search found from `head` and that lead back to it, in the order of a
  // round. Nothing if one of them is in another loop.
  std::optional<std::vector<uint32_t>> claim_members(uint32_t head) {
    std::vector<uint32_t> members{head};
    nodes_[head].loop = head;
    for (size_t i = 0; i < members.size(); ++i) {
      for (const uint32_t previous : nodes_[members[i]].previous) {
        Node& node = nodes_[previous];
        const bool is_below =
            node.entered >= nodes_[head].entered && node.left <= nodes_[head].left;
        if (!is_below || node.loop == head) continue;
        if (node.loop) return std::nullopt;
        node.loop = head;
        members.push_back(previous);
      }
    }
    std::ranges::sort(members, std::greater(), [&](uint32_t block) { return nodes_[block].left; });
    return members;
  }

  LoopBody body_of(const std::vector<uint32_t>& members) {
    for (uint32_t i = 0; i < members.size(); ++i) nodes_[members[i]].index_in_loop = i;
    LoopBody body;
    for (const uint32_t member : members) {
      Block& block = body.emplace_back(blocks_[member]);
      const auto is_outside = [&](uint32_t next) { return nodes_[next].loop != members.front(); };
      block.can_leave |= std::erase_if(block.next, is_outside) > 0;
      for (uint32_t& next : block.next) next = nodes_[next].index_in_loop;
    }
    return body;
  }

  std::vector<Block> blocks_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> inner_heads_first_;
  uint32_t clock_ = 0;
};

}  // namespace

std::vector<LoopBody> innermost_loops(Bytes function) {
  return LoopFinder(blocks_of(function)).innermost();
}

}  // namespace hotline::loops
