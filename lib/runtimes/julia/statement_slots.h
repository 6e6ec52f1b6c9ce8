#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/byte_reader.h"

namespace hotline::julia {

// Julia 1.12 evaluates top-level code in jl_toplevel_eval_flex(), whose last two arguments point
// to variables of its caller: the file and line of the statement in progress. These are their
// places, counted from the end of the caller's frame.
struct StatementSlots {
  int32_t file = 0;  // A const char*.
  int32_t line = 0;  // An int.

  bool operator==(const StatementSlots&) const = default;
};

// Finds them in the caller's machine code, as they differ from build to build. The call ends
// `return_offset` bytes into `function`. Nothing unless both arguments point into its frame.
std::optional<StatementSlots> find_statement_slots(Bytes function, size_t return_offset);

}  // namespace hotline::julia
