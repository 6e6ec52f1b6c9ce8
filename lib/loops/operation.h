#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/byte_reader.h"

namespace hotline::loops {

// The general registers have their DWARF numbers. The vector registers follow, and the flags come
// last.
inline constexpr uint8_t first_vector_register = 16;
inline constexpr uint8_t flags_register = 64;
inline constexpr uint8_t no_register = 255;

struct Operand {
  enum class Kind : uint8_t { Constant, Register, Memory };

  // Memory is at base + index * scale + constant. A register is in `base`.
  Kind kind = Kind::Constant;
  uint8_t base = no_register;
  uint8_t index = no_register;
  uint8_t scale = 0;
  uint64_t constant = 0;
  uint16_t bytes = 0;
  bool is_on_stack = false;

  bool operator==(const Operand&) const = default;
};

// One instruction, in the terms that matter to a loop.
struct Operation {
  // How the first output follows from the inputs, for the integers that make up addresses.
  enum class Effect : uint8_t { Unknown, Copy, Add, Subtract, Multiply, AddressOf };
  // All from Arithmetic on are arithmetic, on floating-point numbers or on vectors.
  enum class Work : uint8_t { Other, Call, Move, Gather, Compare, Arithmetic, Division, Root };

  uint32_t offset = 0;
  uint8_t length = 0;
  Effect effect = Effect::Unknown;
  Work work = Work::Other;
  uint16_t vector_bits = 0;  // 0 if it works on single numbers.
  bool is_sse = false;
  uint8_t addends = 0;          // A bit for each input that is only added to the result.
  std::vector<Operand> inputs;  // A divisor or the argument of a root comes last.
  std::vector<Operand> outputs;

  bool is_arithmetic() const { return work >= Work::Arithmetic; }
};

// These two depend on the processor, and are in x86_64/ and aarch64/.

std::optional<Operation> decode_operation(Bytes function, uint32_t offset);
// The width of this CPU's widest vectors. Nothing if there is no decoder for its loops.
std::optional<uint32_t> cpu_vector_bits();

}  // namespace hotline::loops
