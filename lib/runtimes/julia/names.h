#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotline::julia {

struct DecodedSymbol {
  std::string name;         // As Julia's debug info would have it.
  bool is_wrapper = false;  // It only converts arguments, or finds the callee.
};

// "julia_pushNOT._73264.1" is push!. Nothing if Julia's compiler did not make the symbol.
std::optional<DecodedSymbol> decode_symbol(std::string_view symbol);

struct FunctionName {
  std::string text;
  // A function with keyword arguments is compiled as a body, and a method of the same name that
  // sorts the keywords and calls the body.
  bool is_keyword_body = false;
};

// A name from debug info as its author wrote it, without the counters that lowering adds:
// "#sum#735;" is sum, and "#solve##2" is solve.<anonymous>.
FunctionName function_name(std::string_view name);

// The name of code outside any function.
inline constexpr std::string_view top_level_scope = "top-level scope";

// Ends the name of every closure.
inline constexpr std::string_view anonymous = "<anonymous>";

}  // namespace hotline::julia
