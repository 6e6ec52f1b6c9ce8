#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "process/process.h"

namespace hotline {

struct EnclosingFunction {
  std::string name;
  std::string module;
  std::string file;  // Empty without debug info.
  uint32_t function_line = 0;
};

// The function that a prange body was cut out of, found among the process's JIT objects.
std::optional<EnclosingFunction> find_enclosing_function(const Process& process,
                                                         std::string_view body_symbol);

}  // namespace hotline
