// Numba makes one object for each function, with that function first and copies of all that it
// calls behind it. So a body's loop is in the objects of its enclosing function and of that one's
// callers, and the enclosing function is the last of them to have been begun before the body.

#include "runtimes/numba/enclosing_function.h"

#include <fmt/core.h>

#include "runtimes/numba/symbol.h"

namespace hotline {

std::optional<EnclosingFunction> find_enclosing_function(const Process& process,
                                                         std::string_view body_symbol) {
  const auto body = parse_numba_symbol(body_symbol);
  if (!body) return std::nullopt;
  const std::string loop = fmt::format("__gufunc__.{}", body_symbol);

  std::optional<EnclosingFunction> enclosing;
  uint64_t latest = 0;
  for (const auto& [start, region] : process.code.jit_objects()) {
    CodeImage& object = *region.image;
    if (!object.find_symbol(loop)) continue;
    const auto first = object.function_at(region.image_start);
    const auto symbol = first ? parse_numba_symbol(first->symbol) : std::nullopt;
    if (!symbol || symbol->role != NumbaSymbol::Role::Function) continue;
    if (symbol->serial < latest || symbol->serial > body->serial) continue;

    latest = symbol->serial;
    enclosing = {.name = symbol->name, .module = symbol->module};
    if (const auto lines = object.locations_at(region.image_start); !lines.empty()) {
      enclosing->file = lines.front().file;
      enclosing->function_line = lines.front().function_line;
    }
  }
  return enclosing;
}

}  // namespace hotline
