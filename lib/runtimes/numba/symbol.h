#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hotline {

// The name of the code that Numba writes for `a * b + c` on arrays. The hook uses it too.
inline constexpr std::string_view array_expression = "<array expression>";

// What the name of a function that Numba compiled says about it.
struct NumbaSymbol {
  enum class Role : uint8_t {
    Function,      // Someone wrote it in Python.
    ParallelBody,  // A prange loop, cut out of a function that the symbol does not name.
    Adapter,       // Calls a jitclass's method or a stencil's kernel, and may hold its code.
    Glue,          // Any other wrapper.
    Support,       // Reference counting, destructors and the like.
  };

  Role role = Role::Function;
  std::string name;     // Qualified: "Grid.step".
  std::string module;   // "numba.np.arraymath".
  uint64_t serial = 0;  // Numba numbers functions as it begins to compile them.
  // Set if this is the loop that applies a ufunc's kernel or a prange body to arrays: the symbol of
  // that function, which the other fields then describe. A part of the parsed text.
  std::string_view kernel;
};

// Nothing if Numba 0.56 or later would not have made this symbol.
std::optional<NumbaSymbol> parse_numba_symbol(std::string_view symbol);

}  // namespace hotline
