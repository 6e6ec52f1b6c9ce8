#include "loops/round.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace hotline::loops {
namespace {

constexpr size_t first_memory_variable = flags_register + 1;
// No address has more. The limit keeps a long chain of additions cheap.
constexpr size_t most_terms = 8;

class Tracer {
 public:
  explicit Tracer(std::span<const std::vector<Operation>> operations) : operations_(operations) {}

  std::optional<Round> trace(const LoopBody& body) && {
    if (!find_variables()) return std::nullopt;
    std::vector<std::optional<State>> at_start(body.size());
    std::optional<State> at_end;
    std::iota(state_.begin(), state_.end(), 0);
    for (const ValueId id : state_) {
      const Variables itself = Variables().set(id);
      round_.values.push_back({Linear::of(id), itself, itself});
    }
    for (size_t i = 0; i < body.size(); ++i) {
      state_ = at_start[i].value_or(state_);
      for (const Operation& operation : operations_[i]) run(operation);
      if (body[i].can_leave) round_.exits.push_back(state_[flags_register]);
      for (const uint32_t next : body[i].next) join_into(next == 0 ? at_end : at_start[next]);
    }
    round_.at_end = at_end.value_or(state_);
    return std::move(round_);
  }

 private:
  bool find_variables() {
    std::vector<Operand> stores;
    for (const Operation& operation : operations_ | std::views::join) {
      for (const Operand& output : operation.outputs) {
        if (output.kind == Operand::Kind::Register) round_.written.set(output.base);
        if (output.kind == Operand::Kind::Memory) stores.push_back(output);
      }
    }
    const auto moves = [&](uint8_t number) {
      return number != no_register && round_.written[number];
    };
    for (const Operand& store : stores) {
      if (moves(store.base) || moves(store.index) || variable_of(store)) continue;
      const size_t variable = first_memory_variable + memory_variables_.size();
      if (variable == most_variables) return false;
      memory_variables_.push_back(store);
      round_.written.set(variable);
      round_.in_arrays[variable] = !store.is_on_stack;
    }
    return true;
  }

  std::optional<size_t> variable_of(Operand operand) const {
    if (operand.kind == Operand::Kind::Register) return operand.base;
    for (size_t i = 0; i < memory_variables_.size(); ++i) {
      operand.bytes = memory_variables_[i].bytes;
      if (operand == memory_variables_[i]) return first_memory_variable + i;
    }
    return std::nullopt;
  }

  const Value& value(ValueId id) const { return round_.values[id]; }

  // A new value that depends on `inputs`. `addends` is as in Operation.
  ValueId derive(std::span<const ValueId> inputs, std::optional<Linear> form = {},
                 unsigned addends = 0) {
    const auto id = static_cast<ValueId>(round_.values.size());
    Value made{form && form->terms.size() <= most_terms ? std::move(*form) : Linear::of(id)};
    for (const ValueId each : inputs) {
      const Value& input = value(each);
      const Variables added = (addends & 1) != 0 ? input.addends : Variables();
      made.addends = (made.addends & ~input.sources) | (added & ~made.sources);
      made.sources |= input.sources;
      made.is_data |= input.is_data;
      made.is_float |= input.is_float;
      made.is_scaled |= input.is_scaled;
      addends >>= 1;
    }
    round_.values.push_back(std::move(made));
    return id;
  }

  ValueId address_of(const Operand& memory) {
    Linear form{.constant = memory.constant};
    std::vector<ValueId> parts;
    for (const auto& [number, factor] :
         {std::pair(memory.base, uint8_t{1}), std::pair(memory.index, memory.scale)}) {
      if (number == no_register) continue;
      parts.push_back(state_[number]);
      form = form.plus(value(parts.back()).form, factor);
    }
    for (const ValueId part : parts) round_.needed |= value(part).sources;
    return derive(parts, form, memory.scale > 1 ? 0b01 : 0b11);
  }

  ValueId read(const Operand& operand) {
    if (operand.kind == Operand::Kind::Constant) {
      return derive({}, Linear{.constant = operand.constant});
    }
    if (const auto variable = variable_of(operand)) return state_[*variable];
    const ValueId address = address_of(operand);
    round_.accesses.push_back({address, operand.bytes});
    for (const auto& [known, content] : memory_ | std::views::reverse) {
      if (value(known).form == value(address).form) return content;
    }
    const ValueId content = derive({&address, 1});
    round_.values[content].is_data = round_.varies(value(address));
    memory_.emplace_back(address, content);
    return content;
  }

  void write(const Operand& operand, ValueId content) {
    if (const auto variable = variable_of(operand)) {
      state_[*variable] = content;
      return;
    }
    const ValueId address = address_of(operand);
    round_.accesses.push_back({address, operand.bytes, content});
    memory_.emplace_back(address, content);
  }

  std::optional<Linear> form_of(Operation::Effect effect, std::span<const ValueId> inputs) const {
    using enum Operation::Effect;
    if (inputs.size() != 2) return std::nullopt;
    const Linear& left = value(inputs[0]).form;
    const Linear& right = value(inputs[1]).form;
    if (effect == Add) return left.plus(right);
    if (effect == Subtract) return left.minus(right);
    if (effect == Multiply && right.is_constant()) return Linear().plus(left, right.constant);
    return std::nullopt;
  }

  ValueId result_of(const Operation& operation) {
    using enum Operation::Effect;
    using enum Operation::Work;
    if (operation.effect == AddressOf && operation.inputs.size() == 1) {
      return address_of(operation.inputs[0]);
    }
    std::vector<ValueId> inputs;
    inputs.reserve(operation.inputs.size());
    for (const Operand& input : operation.inputs) inputs.push_back(read(input));
    if (operation.effect == Copy && inputs.size() == 1) return inputs[0];

    const std::optional<Linear> form = form_of(operation.effect, inputs);
    const ValueId id = derive(inputs, form, operation.addends);
    Value& result = round_.values[id];
    result.is_data |= operation.work == Call;
    result.is_float |= operation.is_arithmetic();
    result.is_scaled |= operation.effect == Multiply && !form && inputs.size() == 2 &&
                        round_.varies(value(inputs[0])) != round_.varies(value(inputs[1]));
    if ((operation.work == Division || operation.work == Root) && !inputs.empty()) {
      round_.values[inputs.back()].is_operand = true;
    }
    if (operation.work == Compare) result.compared = std::move(inputs);
    return id;
  }

  void run(const Operation& operation) {
    if (operation.outputs.empty()) return;
    const ValueId result = result_of(operation);
    round_.needed |= value(result).sources;
    for (const Operand& output : operation.outputs) write(output, result);
  }

  // Where two paths meet, a variable holds what either left in it.
  void join_into(std::optional<State>& other) {
    if (!other) other = state_;
    for (size_t i = 0; i < most_variables; ++i) {
      const std::array either = {(*other)[i], state_[i]};
      if (value(either[0]).form == value(either[1]).form) continue;
      (*other)[i] = derive(either);
      round_.values.back().addends = value(either[0]).addends & value(either[1]).addends;
    }
  }

  std::span<const std::vector<Operation>> operations_;
  std::vector<Operand> memory_variables_;
  Round round_;
  State state_{};
  // Addresses and what they hold, so that two loads of one element give one value.
  std::vector<std::pair<ValueId, ValueId>> memory_;
};

}  // namespace

std::optional<Round> trace_round(const LoopBody& body,
                                 std::span<const std::vector<Operation>> operations) {
  return Tracer(operations).trace(body);
}

}  // namespace hotline::loops
