#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotline {

// A C++ or Rust symbol spelled out, without the function's own parameters and return type. Nothing
// for any other symbol, or for one that would take too much time, stack or memory.
std::optional<std::string> demangled(std::string_view symbol);

}  // namespace hotline
