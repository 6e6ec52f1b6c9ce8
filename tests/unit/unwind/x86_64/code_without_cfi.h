#pragma once

#include <string_view>
#include <vector>

#include "tests/unit/unwind/own_process.h"

namespace hotline {

// Functions without CFI that call their argument. They run at any address.
struct Routine {
  std::string_view name;
  Stepped start;
  const std::byte* end;
};

std::vector<Routine> routines_without_cfi();

// It never returns by `ret` and has no frame pointer, so only its symbol can explain its frame.
Routine routine_without_return();

// It has CFI, but that does not tell of its pushes.
Routine routine_with_false_cfi();

// Its stack pointer moves in a loop, and its CFI reads from below it.
Routine routine_with_cfi_in_red_zone();

}  // namespace hotline
