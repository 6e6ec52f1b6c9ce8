#include "code/cfi/expression.h"

#include <dwarf.h>

#include <utility>
#include <vector>

namespace hotline {
namespace {

// Real expressions have about ten bytes.
constexpr size_t longest_expression = 256;

// A constant, plus a base that is known only when a stack is walked.
struct Term {
  std::optional<UnwindRule::Value> base;
  uint64_t constant = 0;

  std::optional<int32_t> narrow_constant() const {
    const auto wide = static_cast<int64_t>(constant);
    if (!std::in_range<int32_t>(wide)) return std::nullopt;
    return static_cast<int32_t>(wide);
  }
};

std::optional<Term> combine(uint8_t operation, const Term& left, const Term& right) {
  const uint64_t a = left.constant;
  const uint64_t b = right.constant;
  if (operation == DW_OP_plus && !(left.base && right.base)) {
    return Term{left.base ? left.base : right.base, a + b};
  }
  if (operation == DW_OP_minus && !right.base) return Term{left.base, a - b};
  if (left.base || right.base) return std::nullopt;
  if (operation == DW_OP_and) return Term{.constant = a & b};
  if (operation == DW_OP_ge) return Term{.constant = a >= b ? 1U : 0U};
  if (operation == DW_OP_shl && b < 64) return Term{.constant = a << b};
  return std::nullopt;
}

std::optional<Term> dereference(const Term& term) {
  const auto offset = term.narrow_constant();
  if (!term.base || term.base->loaded || !offset) return std::nullopt;
  return Term{UnwindRule::Value{term.base->base, true, *offset}};
}

// The term that an operation pushes, if it is one that pops nothing.
std::optional<Term> operand(uint8_t operation, CfiReader& reader, ImageAddress pc) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
    return Term{.constant = uint64_t{operation} - DW_OP_lit0};
  }
  if (operation >= DW_OP_breg0 && operation < DW_OP_breg0 + arch::register_count) {
    const auto number = static_cast<uint8_t>(operation - DW_OP_breg0);
    const uint64_t offset = reader.read_sleb();
    // A PLT's expression tests the low bits of the address, which loading does not change.
    if (number == arch::program_counter) return Term{.constant = pc.value() + offset};
    return Term{UnwindRule::Value{.base = number}, offset};
  }
  if (operation == DW_OP_const1u) return Term{.constant = reader.read<uint8_t>()};
  if (operation == DW_OP_constu) return Term{.constant = reader.read_uleb()};
  if (operation == DW_OP_consts) return Term{.constant = static_cast<uint64_t>(reader.read_sleb())};
  return std::nullopt;
}

std::optional<Term> evaluate(uint8_t operation, CfiReader& reader, std::vector<Term>& stack) {
  const auto pop = [&] {
    const Term top = stack.back();
    stack.pop_back();
    return top;
  };
  const Term top = pop();
  if (operation == DW_OP_deref) return dereference(top);
  if (operation == DW_OP_plus_uconst) return Term{top.base, top.constant + reader.read_uleb()};
  if (stack.empty()) return std::nullopt;
  return combine(operation, pop(), top);
}

}  // namespace

std::optional<ReducedExpression> reduce_expression(PlacedBytes expression, ImageAddress pc) {
  if (expression.bytes.size() > longest_expression) return std::nullopt;
  CfiReader reader(expression);
  std::vector<Term> stack{{UnwindRule::Value{.base = UnwindRule::Value::from_cfa}}};
  while (!reader.done()) {
    const auto operation = reader.read<uint8_t>();
    auto result = operand(operation, reader, pc);
    if (!result) result = evaluate(operation, reader, stack);
    if (!result || !reader.ok()) return std::nullopt;
    stack.push_back(*result);
  }
  const Term& top = stack.back();
  const auto constant = top.narrow_constant();
  if (!top.base || !constant) return std::nullopt;
  if (top.base->loaded) return ReducedExpression{*top.base, *constant};
  return ReducedExpression{{.base = top.base->base, .offset = *constant}};
}

}  // namespace hotline
