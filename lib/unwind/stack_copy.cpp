#include "unwind/stack_copy.h"

#include "unwind/machine_code.h"

namespace hotline {

StackCopy::Step StackCopy::step(const UnwindRule& rule, const Registers& callee,
                                Registers& caller) const {
  std::optional<uint64_t> cfa;
  const auto place_of = [&](UnwindRule::Value value) -> std::optional<uint64_t> {
    const auto base = value.base == UnwindRule::Value::from_cfa ? cfa : callee.get(value.base);
    if (!base) return std::nullopt;
    return *base + value.offset;
  };
  const auto evaluate = [&](UnwindRule::Value value) {
    const auto place = place_of(value);
    return place && value.loaded ? word_at(Address(*place)) : place;
  };
  const auto failure_of = [&](UnwindRule::Value value) {
    return place_of(value) >= start_.value() ? Step::Cut : Step::Failed;
  };

  cfa = evaluate(rule.cfa);
  if (!cfa) return failure_of(rule.cfa);
  *cfa += rule.cfa_addend;
  const auto return_address = evaluate(rule.return_address);
  if (!return_address) return failure_of(rule.return_address);
  // They are equal in vfork(), which keeps its return address in a register. A signal handler may
  // have a stack of its own.
  if (*cfa < callee.sp().value() && rule.kind != UnwindRule::Kind::Signal) return Step::Failed;

  caller = callee;
  arch::forget_scratch_registers(caller);
  for (const auto& [number, value] : rule.restores) {
    if (const auto restored = evaluate(value)) {
      caller.set(number, *restored);
    } else if (const auto place = place_of(value); !place || *place >= start_.value()) {
      caller.forget(number);
    }  // Otherwise an epilogue has popped it already, which CFI does not always say.
  }
  caller.set(arch::stack_pointer, *cfa);
  caller.set(arch::program_counter, *return_address);
  return Step::Done;
}

}  // namespace hotline
