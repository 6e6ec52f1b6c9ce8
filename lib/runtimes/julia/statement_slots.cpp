#include "runtimes/julia/statement_slots.h"

#include <utility>
#include <vector>

#include "unwind/frame_state.h"
#include "unwind/machine_code.h"

namespace hotline::julia {
namespace {

constexpr size_t file_argument = 4;
constexpr size_t line_argument = 5;
constexpr size_t largest_caller = size_t{64} << 10;

// Any one path to the call will do, as compiled code passes the same variables on each.
std::optional<arch::FrameState> state_before_call(Bytes function, size_t return_offset) {
  using Flow = arch::Instruction::Flow;
  std::vector<bool> visited(function.size());
  std::vector<std::pair<size_t, arch::FrameState>> paths{{0, arch::FrameState::on_entry()}};
  while (!paths.empty()) {
    auto [offset, state] = std::move(paths.back());
    paths.pop_back();
    while (offset < function.size() && !visited[offset]) {
      visited[offset] = true;
      const auto instruction = arch::decode_instruction(function.subspan(offset));
      if (!instruction || instruction->flow == Flow::Return || instruction->flow == Flow::Unknown) {
        break;
      }
      offset += instruction->length;
      if (offset == return_offset && instruction->flow == Flow::Call) return state;
      state.run(*instruction);
      if (instruction->flow == Flow::Branch)
        paths.emplace_back(offset + instruction->distance, state);
      if (instruction->flow == Flow::Jump) offset += instruction->distance;
    }
  }
  return std::nullopt;
}

std::optional<int32_t> place_in_frame(const arch::FrameState& state, size_t argument) {
  constexpr int32_t pushed_by_call = arch::link_register ? 0 : sizeof(uint64_t);
  constexpr int32_t largest_frame = 1 << 20;
  const arch::FrameState::Value value = state.get(arch::argument_register(argument));
  const bool is_in_frame = value.base == arch::stack_pointer && !value.loaded && value.offset < 0 &&
                           value.offset > -largest_frame;
  return is_in_frame ? std::optional(value.offset - pushed_by_call) : std::nullopt;
}

}  // namespace

std::optional<StatementSlots> find_statement_slots(Bytes function, size_t return_offset) {
  if (function.size() > largest_caller) return std::nullopt;
  const auto state = state_before_call(function, return_offset);
  if (!state) return std::nullopt;
  const auto file = place_in_frame(*state, file_argument);
  const auto line = place_in_frame(*state, line_argument);
  if (!file || !line || file == line) return std::nullopt;
  return StatementSlots{*file, *line};
}

}  // namespace hotline::julia
