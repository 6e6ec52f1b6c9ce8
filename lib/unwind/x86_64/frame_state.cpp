#include "unwind/x86_64/frame_state.h"

#include <algorithm>

namespace hotline::arch {
namespace {

using Symbolic = FrameState::Value;

constexpr int32_t word = 8;

// One more base: rsp as it was after it was last aligned, or lowered by a variable amount.
constexpr uint8_t moved_stack = Symbolic::unknown + 1;

// A function saves its caller's registers first, so later slots are the ones to do without.
constexpr size_t most_slots = 32;

bool is_plain(Symbolic value) { return value.base != Symbolic::unknown && !value.loaded; }
bool is_on_stack(Symbolic value) {
  return !value.loaded && (value.base == rsp || value.base == moved_stack);
}

Symbolic plus(Symbolic value, int64_t amount) {
  if (amount == 0) return value;
  Symbolic sum{.base = value.base};
  if (!is_plain(value) || __builtin_add_overflow(value.offset, amount, &sum.offset)) return {};
  return sum;
}

Symbolic stored_at(Symbolic address) {
  return is_plain(address) ? Symbolic{address.base, true, address.offset} : Symbolic{};
}

}  // namespace

FrameState::FrameState() {
  for (uint8_t number = 0; number < rip; ++number) registers_[number] = {.base = number};
}

FrameState FrameState::on_entry() {
  FrameState state;
  state.write({.base = rsp}, {.base = rip});
  return state;
}

void FrameState::run(const Instruction& instruction) {
  const Value operand = plus(get(instruction.base), instruction.offset);
  switch (instruction.effect) {
    using enum Instruction::Effect;
    case None:
      break;
    case Copy:
      registers_[instruction.data] = operand;
      break;
    case Load:
      registers_[instruction.data] = read(operand);
      break;
    case Store:
      write(operand, get(instruction.data));
      break;
    case Push:
      write(plus(registers_[rsp], -word), get(instruction.data));
      registers_[rsp] = plus(registers_[rsp], -word);
      break;
    case Pop:
      pop_into(instruction.data);
      break;
    case Leave:
      registers_[rsp] = registers_[rbp];
      pop_into(rbp);
      break;
    case MoveStack:
      move_stack();
      break;
  }
  for (uint8_t number = 0; number < rip; ++number) {
    if ((instruction.clobbered >> number & 1) != 0) registers_[number] = {};
  }
  if (instruction.flow == Instruction::Flow::Call) return_from_call();
}

bool FrameState::merge(const FrameState& other) {
  bool lost = false;
  for (uint8_t number = 0; number < rip; ++number) {
    Value& value = registers_[number];
    if (value == other.registers_[number] || value == Value{}) continue;
    value = {};
    lost = true;
  }
  const auto differs = [&](const Slot& slot) {
    return std::ranges::count(other.slots_, slot) == 0;
  };
  return std::erase_if(slots_, differs) > 0 || lost;
}

Symbolic FrameState::get(uint8_t number) const {
  return number < rip ? registers_[number] : Value{};
}

Symbolic FrameState::read(Value address) const {
  const auto slot = std::ranges::find(slots_, address, &Slot::address);
  if (slot != slots_.end()) return slot->content;
  return address.base == moved_stack ? Value{} : stored_at(address);
}

void FrameState::write(Value address, Value content) {
  if (!is_on_stack(address)) return;
  const auto slot = std::ranges::find(slots_, address, &Slot::address);
  if (slot != slots_.end()) {
    slot->content = content;
  } else if (slots_.size() < most_slots) {
    slots_.push_back({address, content});
  }
}

void FrameState::pop_into(uint8_t number) {
  const Value top = registers_[rsp];
  registers_[rsp] = plus(top, word);
  if (number < rip) registers_[number] = read(top);
  std::erase_if(slots_, [&](const Slot& slot) { return slot.address == top; });
}

void FrameState::move_stack() {
  for (Value& value : registers_) {
    if (value.base == moved_stack) value = {};
  }
  std::erase_if(slots_, [](const Slot& slot) {
    return slot.address.base == moved_stack || slot.content.base == moved_stack;
  });
  registers_[rsp] = {.base = moved_stack};
}

void FrameState::return_from_call() {
  for (const uint8_t number : scratch) registers_[number] = {};
  const Value top = registers_[rsp];
  std::erase_if(slots_, [&](const Slot& slot) {
    return !top.loaded && slot.address.base == top.base && slot.address.offset < top.offset;
  });
}

// A place on the stack in terms of a register as it is now.
Symbolic FrameState::from_register(uint8_t number, Value wanted) const {
  const Value value = registers_[number];
  if (value.loaded || value.base != wanted.base) return {};
  return plus({.base = number}, int64_t{wanted.offset} - value.offset);
}

// The same with the register that a walk is likeliest to know.
Symbolic FrameState::by_register(Value wanted) const {
  Value place = from_register(rsp, wanted);
  for (const uint8_t number : callee_saved) {
    if (!is_plain(place)) place = from_register(number, wanted);
  }
  for (const uint8_t number : scratch) {
    if (!is_plain(place)) place = from_register(number, wanted);
  }
  return place;
}

// Where the value that a register had on entry is now.
Symbolic FrameState::find_initial(uint8_t number) const {
  const Value initial{.base = number};
  const auto slot = std::ranges::find(slots_, initial, &Slot::content);
  if (slot != slots_.end()) {
    if (slot->address.base == moved_stack) return stored_at(by_register(slot->address));
    return stored_at(plus({.base = Value::from_cfa}, int64_t{slot->address.offset} - word));
  }
  if (get(number) == initial) return initial;
  const auto* holder = std::ranges::find(registers_, initial);
  if (holder == registers_.end()) return {};
  return {.base = static_cast<uint8_t>(holder - registers_.begin())};
}

bool FrameState::find_cfa(UnwindRule& rule, unsigned preferred) const {
  constexpr Value cfa{.base = rsp, .offset = word};
  const bool has_frame_pointer = read(registers_[rbp]) == Value{.base = rbp};
  if (preferred == rbp && has_frame_pointer) rule.cfa = from_register(rbp, cfa);
  if (!is_plain(rule.cfa)) rule.cfa = by_register(cfa);
  if (is_plain(rule.cfa)) return true;
  // Code that aligns its stack may keep the old stack pointer on the new stack.
  for (const Slot& slot : slots_) {
    if (slot.content.loaded || slot.content.base != rsp) continue;
    rule.cfa = stored_at(by_register(slot.address));
    if (rule.cfa.loaded && !__builtin_sub_overflow(word, slot.content.offset, &rule.cfa_addend)) {
      return true;
    }
  }
  return false;
}

std::optional<UnwindRule> FrameState::rule_back_to_entry(unsigned preferred) const {
  UnwindRule rule{.return_address = find_initial(rip)};
  if (rule.return_address == Value{} || !find_cfa(rule, preferred)) return std::nullopt;
  for (const uint8_t number : callee_saved) {
    const Value value = find_initial(number);
    if (value != Value{.base = number}) rule.restores.push_back({number, value});
  }
  return rule;
}

bool FrameState::returns_elsewhere() const {
  const Value top = registers_[rsp];
  return !top.loaded && top.base == rsp && read(top) != Value{.base = rip};
}

std::optional<UnwindRule> FrameState::rule_for_start() const {
  const auto usable = [](Value value) { return value.base < rip ? value : Value{}; };
  const Value top = usable(registers_[rsp]);
  UnwindRule rule{.cfa = plus(top, word), .return_address = usable(read(top))};
  if (rule.cfa == Value{} || rule.return_address == Value{}) return std::nullopt;
  for (const uint8_t number : callee_saved) {
    const Value value = usable(registers_[number]);
    if (value != Value{.base = number}) rule.restores.push_back({number, value});
  }
  return rule;
}

}  // namespace hotline::arch
