#pragma once

#include <cstdint>
#include <optional>

#include "code/cfi/cfi_reader.h"
#include "code/unwind_rule.h"

namespace hotline {

// `value + addend`. The addend is 0 unless the value is loaded.
struct ReducedExpression {
  UnwindRule::Value value;
  int32_t addend = 0;
};

// Folds a DWARF expression that applies at `pc`, with the CFA on its stack. This covers what
// compilers and linkers write: PLTs, signal frames and realigned stacks.
std::optional<ReducedExpression> reduce_expression(PlacedBytes expression, ImageAddress pc);

}  // namespace hotline
