#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "loops/control_flow.h"
#include "loops/linear.h"
#include "loops/operation.h"

namespace hotline::loops {

// A variable is a register, or memory that the loop writes at a fixed address.
inline constexpr size_t most_variables = 128;
using Variables = std::bitset<most_variables>;
// What each variable holds. As a round starts, variable N holds value N.
using State = std::array<ValueId, most_variables>;

// What is known of a value, in terms of the variables as the round started.
struct Value {
  Linear form;              // Just itself, if nothing more is known.
  Variables sources;        // All that it depends on.
  Variables addends;        // The sources that were only added to.
  bool is_data = false;     // It depends on an array's element or a call's result.
  bool is_float = false;    // It depends on floating-point arithmetic.
  bool is_scaled = false;   // It depends on a counter times a number that the code does not show.
  bool is_operand = false;  // The loop divides by it, or takes its root.
  std::vector<ValueId> compared;  // For flags: what was compared.
};

// One round of a loop, run on unknown values.
struct Round {
  struct Access {
    ValueId address = 0;
    uint16_t bytes = 0;
    std::optional<ValueId> stored;  // Nothing for a load.
  };

  std::vector<Value> values;
  Variables written;
  Variables needed;     // Some instruction uses what they held as the round started.
  Variables in_arrays;  // Those in memory other than the stack.
  State at_end{};
  std::vector<Access> accesses;  // Of memory that is no variable.
  std::vector<ValueId> exits;    // The flags at each branch that can leave the loop.

  bool varies(const Value& value) const { return value.is_data || (value.sources & written).any(); }
};

// `operations` has those of each block. Returns nothing if the loop has too many variables.
std::optional<Round> trace_round(const LoopBody& body,
                                 std::span<const std::vector<Operation>> operations);

}  // namespace hotline::loops
