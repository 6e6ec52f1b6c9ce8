#pragma once

#include <cstdint>
#include <optional>

#include "base/byte_reader.h"
#include "code/unwind_rule.h"

namespace hotline::arch {

// What an instruction does to the flow of control, the general registers and the stack.
struct Instruction {
  enum class Flow : uint8_t {
    Next,
    Call,
    Branch,  // To `distance` or to the next.
    Jump,
    Return,
    Unknown,  // An indirect jump or a trap.
  };

  enum class Effect : uint8_t {
    None,
    Copy,       // data = base + offset
    Load,       // data = [base + offset]
    Store,      // [base + offset] = data
    MoveStack,  // The stack pointer changes by an amount that only a run would show.
  };

  static constexpr uint8_t no_register = UnwindRule::Value::unknown;

  uint8_t length = 0;
  Flow flow = Flow::Next;
  Effect effect = Effect::None;
  uint8_t data = no_register;
  uint8_t base = no_register;
  int32_t offset = 0;
  std::optional<uint8_t> second;  // Is loaded or stored like `data`, one word further on.
  // With a load or store, stepped = base + step: a push, a pop, or an address written back.
  uint8_t stepped = no_register;
  int32_t step = 0;
  uint32_t alignment = 0;  // With MoveStack: it rounds down to a multiple of this, if not 0.
  int32_t distance = 0;    // From the next instruction.
  uint32_t clobbered = 0;  // A bit for each register that it changes in any other way.
  // One of those, if it has another register added to it or taken from it. Only set on x86-64.
  uint8_t adjusted = no_register;

  // It loads one or two bytes from [base + offset], as an interpreter fetches bytecode. The base is
  // `no_register` if the address has another form.
  struct NarrowLoad {
    uint8_t base = no_register;
    int32_t offset = 0;
  };
  std::optional<NarrowLoad> narrow_load;
};

// Decodes the instruction that `code` starts with. Each processor's folder defines this.
std::optional<Instruction> decode_instruction(Bytes code);

}  // namespace hotline::arch
