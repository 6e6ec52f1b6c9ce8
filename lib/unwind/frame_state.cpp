#include "unwind/frame_state.h"

#include <algorithm>

namespace hotline::arch {
namespace {

using Symbolic = FrameState::Value;

constexpr int32_t word = 8;
constexpr int32_t pushed_by_call = link_register ? 0 : word;

// A pseudo-register that values can be relative to: the stack pointer just after it was last
// aligned, or lowered by a variable amount.
constexpr uint8_t moved_stack = Symbolic::unknown + 1;

// Slots past this number are ignored. A function saves its caller's registers in the first ones.
constexpr size_t most_slots = 32;

bool is_plain(Symbolic value) { return value.base != Symbolic::unknown && !value.loaded; }
bool is_on_stack(Symbolic value) {
  return !value.loaded && (value.base == stack_pointer || value.base == moved_stack);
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
  for (uint8_t number = 0; number < program_counter; ++number)
    registers_[number] = {.base = number};
}

FrameState FrameState::on_entry() {
  FrameState state;
  if constexpr (link_register.has_value()) {
    state.set(link_register.value_or(0), {.base = program_counter});
  } else {
    state.write({.base = stack_pointer}, {.base = program_counter});
  }
  return state;
}

void FrameState::run(const Instruction& instruction) {
  const Value top_before = stack_top();
  const Value base = get(instruction.base);
  const Value operand = plus(base, instruction.offset);
  const Value stepped = plus(base, instruction.step);
  switch (instruction.effect) {
    using enum Instruction::Effect;
    case None:
      break;
    case Copy:
      set(instruction.data, operand);
      break;
    case Load:
      set(instruction.stepped, stepped);  // First, as `pop rsp` overwrites it.
      set(instruction.data, read(operand));
      if (instruction.second) set(*instruction.second, read(plus(operand, word)));
      break;
    case Store:
      write(operand, get(instruction.data));
      if (instruction.second) write(plus(operand, word), get(*instruction.second));
      set(instruction.stepped, stepped);
      break;
    case MoveStack:
      move_stack();
      break;
  }
  for (uint8_t number = 0; number < program_counter; ++number) {
    if ((instruction.clobbered >> number & 1) != 0) registers_[number] = {};
  }
  const bool is_call = instruction.flow == Instruction::Flow::Call;
  if (is_call) {
    for (const uint8_t number : scratch) registers_[number] = {};
  }
  if (is_call || stack_top() != top_before) forget_below_stack();
}

bool FrameState::merge(const FrameState& other) {
  bool lost = false;
  for (uint8_t number = 0; number < program_counter; ++number) {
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
  return number < program_counter ? registers_[number] : Value{};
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

void FrameState::set(uint8_t number, Value value) {
  if (number < program_counter) registers_[number] = value;
}

void FrameState::move_stack() {
  for (Value& value : registers_) {
    if (value.base == moved_stack) value = {};
  }
  std::erase_if(slots_, [](const Slot& slot) {
    return slot.address.base == moved_stack || slot.content.base == moved_stack;
  });
  registers_[stack_pointer] = {.base = moved_stack};
}

void FrameState::forget_below_stack() {
  const Value top = stack_top();
  std::erase_if(slots_, [&](const Slot& slot) {
    return !top.loaded && slot.address.base == top.base && slot.address.offset < top.offset;
  });
}

// The address that a return instruction would jump to now.
Symbolic FrameState::return_address() const {
  return link_register ? get(link_register.value_or(0)) : read(stack_top());
}

// Expresses a stack address as an offset from the current value of one register.
Symbolic FrameState::from_register(uint8_t number, Value wanted) const {
  const Value value = registers_[number];
  if (value.loaded || value.base != wanted.base) return {};
  return plus({.base = number}, int64_t{wanted.offset} - value.offset);
}

// Like from_register(), choosing the register that the unwinder is most likely to know.
Symbolic FrameState::by_register(Value wanted) const {
  Value place = from_register(stack_pointer, wanted);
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
    return stored_at(
        plus({.base = Value::from_cfa}, int64_t{slot->address.offset} - pushed_by_call));
  }
  if (get(number) == initial) return initial;
  const auto* holder = std::ranges::find(registers_, initial);
  if (holder == registers_.end()) return {};
  return {.base = static_cast<uint8_t>(holder - registers_.begin())};
}

bool FrameState::find_cfa(UnwindRule& rule, unsigned preferred) const {
  constexpr Value cfa{.base = stack_pointer, .offset = pushed_by_call};
  const bool has_frame_pointer = read(registers_[frame_pointer]) == Value{.base = frame_pointer};
  if (preferred == frame_pointer && has_frame_pointer) rule.cfa = from_register(frame_pointer, cfa);
  if (!is_plain(rule.cfa)) rule.cfa = by_register(cfa);
  if (is_plain(rule.cfa)) return true;
  // Code that aligns its stack may keep the old stack pointer on the new stack.
  for (const Slot& slot : slots_) {
    if (slot.content.loaded || slot.content.base != stack_pointer) continue;
    rule.cfa = stored_at(by_register(slot.address));
    if (rule.cfa.loaded &&
        !__builtin_sub_overflow(pushed_by_call, slot.content.offset, &rule.cfa_addend)) {
      return true;
    }
  }
  return false;
}

std::optional<UnwindRule> FrameState::rule_back_to_entry(unsigned preferred) const {
  UnwindRule rule{.return_address = find_initial(program_counter)};
  if (rule.return_address == Value{} || !find_cfa(rule, preferred)) return std::nullopt;
  for (const uint8_t number : callee_saved) {
    const Value value = find_initial(number);
    if (value != Value{.base = number}) rule.restores.push_back({number, value});
  }
  return rule;
}

bool FrameState::returns_elsewhere() const {
  const Value top = stack_top();
  return !top.loaded && top.base == stack_pointer &&
         return_address() != Value{.base = program_counter};
}

std::optional<FrameState::SavedStackPointer> FrameState::saved_stack_pointer() const {
  const auto slot = std::ranges::find_if(slots_, [](const Slot& each) {
    return each.address.base == moved_stack && !each.content.loaded &&
           each.content.base == stack_pointer;
  });
  if (slot == slots_.end()) return std::nullopt;
  return SavedStackPointer{slot->address.offset, slot->content.offset};
}

std::optional<UnwindRule> FrameState::rule_for_start() const {
  const auto usable = [](Value value) { return value.base < program_counter ? value : Value{}; };
  const Value top = usable(registers_[stack_pointer]);
  UnwindRule rule{.cfa = plus(top, pushed_by_call), .return_address = usable(return_address())};
  if (rule.cfa == Value{} || rule.return_address == Value{}) return std::nullopt;
  for (const uint8_t number : callee_saved) {
    const Value value = usable(registers_[number]);
    if (value != Value{.base = number}) rule.restores.push_back({number, value});
  }
  return rule;
}

}  // namespace hotline::arch
