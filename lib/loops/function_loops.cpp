#include "loops/function_loops.h"

#include <algorithm>
#include <map>
#include <set>

#include "loops/obstacles.h"

namespace hotline {
namespace loops {
namespace {

// Tracing takes time that grows with the square of a loop's length.
constexpr uint32_t longest_traced_loop = 1000;
// How many of a loop's instructions are asked for their line.
constexpr size_t most_line_probes = 8;

struct MeasuredLoop {
  LoopMix mix;
  std::vector<uint32_t> probes;  // The offsets of its first arithmetic.
};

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

MeasuredLoop measure(Bytes function, const LoopBody& body) {
  MeasuredLoop loop{{.offset = body.front().start, .cpu_bits = cpu_vector_bits().value_or(0)}};
  std::vector<std::vector<Operation>> operations;
  for (const Block& block : body) {
    if (block.next.size() > 1) ++loop.mix.branches;
    operations.emplace_back();
    for (uint32_t at = block.start; at < block.end;) {
      std::optional<Operation> operation = decode_operation(function, at);
      if (!operation) break;
      count_operation(*operation, loop.mix);
      if (operation->is_arithmetic() && loop.probes.size() < most_line_probes) {
        loop.probes.push_back(at);
      }
      at += operation->length;
      operations.back().push_back(std::move(*operation));
    }
  }
  if (!loop.mix.is_scalar()) return loop;
  const bool is_short = loop.mix.instructions <= longest_traced_loop;
  if (const auto round = is_short ? trace_round(body, operations) : std::nullopt) {
    count_obstacles(*round, loop.mix);
  } else {
    loop.mix.possible_recurrences = 1;
  }
  return loop;
}

// A compiler that vectorises a loop also keeps a scalar copy, for the last few elements and for
// arrays that overlap. The copy must not pass for a loop that was not vectorised.
void count_vector_versions(std::span<MeasuredLoop> all, const FunctionLoops::LineOf& line_of) {
  std::map<uint64_t, uint32_t> vector_loops_by_line;
  const auto lines_of = [&](const MeasuredLoop& loop) {
    std::set<uint64_t> lines;
    for (const uint32_t offset : loop.probes) lines.insert(line_of(offset));
    return lines;
  };
  for (const MeasuredLoop& loop : all) {
    if (loop.mix.is_scalar()) continue;
    for (const uint64_t line : lines_of(loop)) ++vector_loops_by_line[line];
  }
  if (vector_loops_by_line.empty()) return;
  for (MeasuredLoop& loop : all) {
    if (!loop.mix.is_scalar()) continue;
    for (const uint64_t line : lines_of(loop)) {
      loop.mix.vector_versions = std::max(loop.mix.vector_versions, vector_loops_by_line[line]);
    }
  }
}

}  // namespace
}  // namespace loops

bool FunctionLoops::can_decode() { return loops::cpu_vector_bits().has_value(); }

FunctionLoops::FunctionLoops(Bytes function, const LineOf& line_of) {
  std::vector<loops::MeasuredLoop> all;
  for (const loops::LoopBody& body : loops::innermost_loops(function)) {
    for (const loops::Block& block : body) parts_.push_back({block.start, block.end, all.size()});
    all.push_back(loops::measure(function, body));
  }
  std::ranges::sort(parts_, {}, &Part::start);
  loops::count_vector_versions(all, line_of);
  mixes_.reserve(all.size());
  for (const loops::MeasuredLoop& loop : all) mixes_.push_back(loop.mix);
}

const LoopMix* FunctionLoops::at(uint64_t offset) const {
  const auto part = std::ranges::upper_bound(parts_, offset, {}, &Part::end);
  return part != parts_.end() && part->start <= offset ? &mixes_[part->loop] : nullptr;
}

}  // namespace hotline
