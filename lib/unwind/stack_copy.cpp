#include "unwind/stack_copy.h"

#include <algorithm>
#include <bit>

namespace hotline {

void CallerRegisters::apply_to(Registers& registers) const {
  for (const uint8_t number : arch::scratch) registers.forget(number);
  for (uint64_t left = lost_; left != 0; left &= left - 1) registers.forget(std::countr_zero(left));
  for (uint64_t left = restored_; left != 0; left &= left - 1) {
    registers.set(std::countr_zero(left), values_[std::countr_zero(left)]);
  }
  registers.set(arch::stack_pointer, sp.value());
  registers.set(arch::program_counter, pc.value());
}

bool StackCopy::has_blank_page_at(Address address) const {
  constexpr uint64_t smallest_page = 4096;
  const Address page = address - address.value() % smallest_page;
  if (page < start_ || page - start_ >= bytes_.size()) return false;
  const Bytes rest = bytes_.subspan(page - start_);
  return std::ranges::all_of(rest.first(std::min(rest.size(), smallest_page)),
                             [](std::byte each) { return each == std::byte(); });
}

StackCopy::Step StackCopy::step(const UnwindRule& rule, const Registers& callee,
                                CallerRegisters& caller) const {
  const auto cfa_base = callee.get(rule.cfa.base);
  if (!cfa_base) return Step::Failed;
  uint64_t cfa = *cfa_base + rule.cfa.offset;
  if (rule.cfa.loaded && !dereference(cfa)) return failure_at(cfa);
  cfa += rule.cfa_addend;
  // They are equal in vfork(), which keeps its return address in a register. A signal handler may
  // have a stack of its own.
  if (cfa < callee.sp().value() && rule.kind != UnwindRule::Kind::Signal) return Step::Failed;
  caller.sp = Address(cfa);

  const auto base_of = [&](const UnwindRule::Value& value) {
    return value.base == UnwindRule::Value::from_cfa ? cfa : callee.get(value.base);
  };
  const auto return_base = base_of(rule.return_address);
  if (!return_base) return Step::Failed;
  uint64_t pc = *return_base + rule.return_address.offset;
  if (rule.return_address.loaded && !dereference(pc)) return failure_at(pc);
  caller.pc = Address(arch::without_signature(pc));

  for (const auto& [number, value] : rule.restores) {
    const auto base = base_of(value);
    uint64_t word = base.value_or(0) + value.offset;
    if (base && (!value.loaded || dereference(word))) {
      caller.restore(number, word);
    } else if (!base || failure_at(word) == Step::Cut) {
      caller.lose(number);
    }  // Otherwise it lay below the stack pointer: an epilogue has popped it already.
  }
  return Step::Done;
}

}  // namespace hotline
