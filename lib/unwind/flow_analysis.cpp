#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/hash_map.h"
#include "code/machine.h"
#include "unwind/frame_state.h"
#include "unwind/machine_code.h"

namespace hotline::arch {
namespace {

using Flow = Instruction::Flow;

// A return is seldom more than a few hundred instructions away.
constexpr size_t longest_search_for_return = 4096;

// The analysis of real code reaches a fixed point in two or three passes.
constexpr size_t most_passes = 16;

bool falls_through(const Instruction& instruction) {
  return instruction.flow == Flow::Next || instruction.flow == Flow::Call ||
         instruction.flow == Flow::Branch;
}

// Where the instruction at `offset` may jump to, if that is within `code`.
std::optional<size_t> jump_target(Bytes code, size_t offset, const Instruction& instruction) {
  if (instruction.flow != Flow::Branch && instruction.flow != Flow::Jump) return std::nullopt;
  const size_t target = offset + instruction.length + instruction.distance;
  return target < code.size() ? std::optional(target) : std::nullopt;
}

// Finds, for each instruction, the state that holds on all paths from the function's entry.
class EntryAnalysis {
 public:
  explicit EntryAnalysis(Bytes code) : code_(code) { decode_reachable(); }

  std::vector<DerivedRule> rules(unsigned preferred) {
    if (!settle()) return {};
    std::vector<DerivedRule> table;
    const auto add = [&](size_t offset, std::optional<UnwindRule> rule) {
      while (!table.empty() && table.back().offset >= offset) table.pop_back();
      if (table.empty() || table.back().rule != rule) {
        table.push_back({static_cast<uint32_t>(offset), std::move(rule)});
      }
    };
    // If a return does not use the original return address, the code is not entered by a call to
    // its first byte.
    bool is_function = true;
    for (const auto& [start, state] : block_states_) {
      const size_t end = run_block(start, state, [&](size_t offset, FrameState here) {
        const Instruction& instruction = instructions_.at(offset);
        if (instruction.flow == Flow::Return && here.returns_elsewhere()) is_function = false;
        // The rule at a call must hold while the callee runs.
        if (instruction.flow == Flow::Call) here.run(instruction);
        add(offset, here.rule_back_to_entry(preferred));
      });
      add(end, std::nullopt);
    }
    return is_function ? table : std::vector<DerivedRule>();
  }

 private:
  void decode_reachable() {
    std::vector<size_t> pending{0};
    while (!pending.empty()) {
      const size_t offset = pending.back();
      pending.pop_back();
      if (instructions_.contains(offset)) continue;
      const auto instruction = decode_instruction(code_.subspan(offset));
      if (!instruction) continue;
      instructions_.emplace(offset, *instruction);
      if (const auto target = jump_target(code_, offset, *instruction)) {
        jump_targets_.insert(*target);
        pending.push_back(*target);
      }
      if (falls_through(*instruction)) pending.push_back(offset + instruction->length);
    }
  }

  bool settle() {
    reach(0, FrameState::on_entry());
    size_t budget = most_passes * instructions_.size();
    while (!unsettled_.empty() && budget > 0) {
      const size_t start = unsettled_.extract(unsettled_.begin()).value();
      run_block(start, block_states_.at(start),
                [&](size_t, const FrameState&) { budget -= std::min<size_t>(budget, 1); });
    }
    return unsettled_.empty();
  }

  void reach(size_t offset, const FrameState& state) {
    const auto [known, is_new] = block_states_.try_emplace(offset, state);
    if (is_new || known->second.merge(state)) unsettled_.insert(offset);
  }

  // Runs up to the next jump target, showing `visit` the state before each instruction, and passes
  // the state on to all that follow. Returns where it stopped.
  template <class Visit>
  size_t run_block(size_t offset, FrameState state, const Visit& visit) {
    while (instructions_.contains(offset)) {
      const Instruction& instruction = instructions_.at(offset);
      visit(offset, state);
      state.run(instruction);
      if (const auto target = jump_target(code_, offset, instruction)) reach(*target, state);
      offset += instruction.length;
      if (!falls_through(instruction)) break;
      if (jump_targets_.contains(offset)) {
        reach(offset, state);
        break;
      }
    }
    return offset;
  }

  Bytes code_;
  HashMap<size_t, Instruction> instructions_;
  HashSet<size_t> jump_targets_;
  std::map<size_t, FrameState> block_states_;
  std::set<size_t> unsettled_;
};

struct Path {
  size_t offset = 0;
  FrameState state;
  std::vector<FrameState::Value> stacks_at_calls;

  bool has_called_here() const {
    return std::ranges::count(stacks_at_calls, state.stack_top()) != 0;
  }
  void note_call() {
    if (!has_called_here()) stacks_at_calls.push_back(state.stack_top());
  }
};

}  // namespace

std::vector<DerivedRule> rules_from_entry(Bytes function, unsigned preferred) {
  return EntryAnalysis(function).rules(preferred);
}

std::optional<AlignedFrame> aligned_frame_of(Bytes function) {
  FrameState state = FrameState::on_entry();
  AlignedFrame frame;
  while (const auto instruction = decode_instruction(function)) {
    if (!falls_through(*instruction)) break;
    if (instruction->effect == Instruction::Effect::MoveStack) {
      const FrameState::Value top = state.stack_top();
      if (instruction->alignment == 0 || top.loaded || top.base != stack_pointer) break;
      frame = {.alignment = instruction->alignment, .before_aligning = top.offset};
    }
    state.run(*instruction);
    if (const auto saved = state.saved_stack_pointer()) {
      frame.before_aligning -= saved->value;
      frame.slot = saved->slot;
      frame.cfa_addend = static_cast<int32_t>(int64_t{rule_on_entry().cfa.offset} - saved->value);
      return frame;
    }
    function = function.subspan(instruction->length);
  }
  return std::nullopt;
}

std::optional<UnwindRule> rule_from_return(Bytes code, size_t offset, bool after_call) {
  std::vector<Path> paths{{.offset = offset}};
  if (after_call) paths[0].note_call();
  HashSet<size_t> seen;
  while (!paths.empty() && seen.size() < longest_search_for_return) {
    Path path = std::move(paths.back());
    paths.pop_back();
    if (path.offset >= code.size() || !seen.insert(path.offset).second) continue;
    const auto instruction = decode_instruction(code.subspan(path.offset));
    if (!instruction) continue;

    // A function that calls has moved its stack pointer, and undoes that before it returns. If not,
    // the call was one that never returns, and the path has run on into the next function, which
    // may have made calls of its own since.
    if (instruction->flow == Flow::Return && !path.has_called_here()) {
      if (auto rule = path.state.rule_for_start()) return rule;
    }
    if (instruction->flow == Flow::Call) path.note_call();
    path.state.run(*instruction);

    // The last path added is tried first, and the further one is likelier to be near the return.
    const auto target = jump_target(code, path.offset, *instruction);
    const size_t next = path.offset + instruction->length;
    if (target && *target < next) paths.push_back({*target, path.state, path.stacks_at_calls});
    if (falls_through(*instruction)) paths.push_back({next, path.state, path.stacks_at_calls});
    if (target && *target >= next) paths.push_back({*target, path.state, path.stacks_at_calls});
  }
  return std::nullopt;
}

}  // namespace hotline::arch
