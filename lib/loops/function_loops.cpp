#include "loops/function_loops.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "loops/obstacles.h"

namespace hotline {
namespace loops {
namespace {

// Tracing takes time that grows with the square of these.
constexpr uint32_t longest_traced_loop = 1000;
constexpr size_t most_traced_accesses = 256;
// How many of a loop's instructions are asked for their line.
constexpr size_t most_line_probes = 8;

// Scalar code also uses whole vectors, to save a register or to load a constant.
bool moves_vector_of_array(const Operation& operation) {
  const auto is_in_array = [](const Operand& operand) {
    return operand.kind == Operand::Kind::Memory && operand.bytes >= 16 && !operand.is_on_stack &&
           operand.base != no_register;
  };
  return operation.work == Operation::Work::Move &&
         (std::ranges::any_of(operation.inputs, is_in_array) ||
          std::ranges::any_of(operation.outputs, is_in_array));
}

void count_operation(const Operation& operation, LoopMix& mix) {
  using enum Operation::Work;
  ++mix.instructions;
  if (operation.work == Call) ++mix.calls;
  if (operation.work == Division) ++mix.divisions;
  if (operation.work == Root) ++mix.square_roots;
  if (operation.is_arithmetic()) {
    ++(operation.vector_bits != 0 ? mix.vector_arithmetic : mix.scalar_arithmetic);
    if (operation.is_sse) ++mix.sse_arithmetic;
  } else if (operation.work == Gather) {
    ++mix.gathers;
  } else if (moves_vector_of_array(operation)) {
    ++mix.vector_moves;
  } else {
    return;
  }
  mix.vector_bits = std::max<uint32_t>(mix.vector_bits, operation.vector_bits);
}

// One list for each block.
std::vector<std::vector<Operation>> operations_of(Bytes function, const LoopBody& body) {
  std::vector<std::vector<Operation>> operations;
  for (const Block& block : body) {
    operations.emplace_back();
    for (uint32_t at = block.start; at < std::min<size_t>(block.end, function.size());) {
      std::optional<Operation> operation = decode_operation(function, at);
      if (!operation) break;
      at += operation->length;
      operations.back().push_back(std::move(*operation));
    }
  }
  return operations;
}

void find_obstacles(Bytes function, const LoopBody& body, const Registers& sampled, LoopMix& mix) {
  std::optional<Round> round;
  // A JIT may have freed the code by now.
  if (mix.instructions <= longest_traced_loop && !function.empty()) {
    round = trace_round(body, operations_of(function, body));
  }
  if (round && round->accesses.size() <= most_traced_accesses) {
    count_obstacles(*round, sampled, mix);
  } else {
    mix.possible_recurrences = 1;
  }
}

}  // namespace
}  // namespace loops

bool FunctionLoops::can_decode() { return loops::cpu_vector_bits().has_value(); }

FunctionLoops::FunctionLoops(const FunctionCode& code) {
  const std::vector<std::byte> function = code.bytes();
  for (loops::LoopBody& body : loops::innermost_loops(function)) {
    if (loops_.size() == most_loops) break;
    Loop loop{{.offset = body.front().start, .cpu_bits = loops::cpu_vector_bits().value_or(0)}};
    for (const loops::Block& block : body) {
      parts_.push_back({block.start, block.end, loops_.size()});
      if (block.next.size() > 1) ++loop.mix.branches;
    }
    const auto operations = loops::operations_of(function, body);
    for (const loops::Operation& operation : operations | std::views::join) {
      loops::count_operation(operation, loop.mix);
      if (operation.is_arithmetic() && loop.probes.size() < loops::most_line_probes) {
        loop.probes.push_back(operation.offset);
      }
    }
    loop.body = std::move(body);
    loops_.push_back(std::move(loop));
  }
  std::ranges::sort(parts_, {}, &Part::start);
}

const LoopMix* FunctionLoops::at(uint64_t offset, const FunctionCode& code,
                                 const Registers& sampled) {
  const auto part = std::ranges::upper_bound(parts_, offset, {}, &Part::end);
  if (part == parts_.end() || part->start > offset) return nullptr;
  Loop& loop = loops_[part->loop];
  if (loop.body.empty()) return &loop.mix;
  const loops::LoopBody body = std::exchange(loop.body, {});
  // A vector loop may still make its calls for one number at a time.
  if (loop.mix.is_scalar() || loop.mix.calls > 0) {
    loops::find_obstacles(code.bytes(), body, sampled, loop.mix);
  }
  if (loop.mix.is_scalar()) loop.mix.vector_versions = count_vector_versions(loop, code);
  return &loop.mix;
}

const std::vector<uint64_t>& FunctionLoops::lines_of(Loop& loop, const FunctionCode& code) {
  for (const uint32_t offset : std::exchange(loop.probes, {})) {
    loop.lines.push_back(code.line_at(offset));
  }
  return loop.lines;
}

// A compiler that vectorises a loop also keeps a scalar copy, for the last few elements and for
// arrays that overlap. The copy must not pass for a loop that was not vectorised.
uint32_t FunctionLoops::count_vector_versions(Loop& scalar, const FunctionCode& code) {
  uint32_t count = 0;
  for (Loop& other : loops_) {
    if (other.mix.is_scalar() || scalar.mix.scalar_arithmetic == 0) continue;
    const std::vector<uint64_t>& lines = lines_of(scalar, code);
    if (std::ranges::find_first_of(lines, lines_of(other, code)) != lines.end()) ++count;
  }
  return count;
}

}  // namespace hotline
