// Numba makes one object for each function, with that function first and copies of all that it
// calls behind it. So a body's loop is in the objects of its enclosing function and of that one's
// callers.

#include "runtimes/numba/enclosing_function.h"

#include <algorithm>
#include <functional>
#include <vector>

#include <fmt/core.h>

#include "runtimes/numba/symbol.h"

namespace hotline {
namespace {

// An object that has the loop, and the function that it was made for.
struct LoopHolder {
  const CodeRegion* region = nullptr;
  std::string mangled;
  NumbaSymbol function;

  bool calls(const LoopHolder& other) const {
    return mangled != other.mangled && region->image->find_symbol(other.mangled);
  }
};

std::vector<LoopHolder> holders_of(const Process& process, const std::string& loop) {
  std::vector<LoopHolder> holders;
  for (const auto& [start, region] : process.code.jit_objects()) {
    if (!region.image->find_symbol(loop)) continue;
    const auto first = region.image->function_at(region.image_start);
    auto symbol = first ? parse_numba_symbol(first->symbol) : std::nullopt;
    if (!symbol || symbol->role != NumbaSymbol::Role::Function) continue;
    holders.push_back({&region, std::string(first->symbol), std::move(*symbol)});
  }
  return holders;
}

}  // namespace

std::optional<EnclosingFunction> find_enclosing_function(const Process& process,
                                                         std::string_view body_symbol) {
  const auto body = parse_numba_symbol(body_symbol);
  if (!body) return std::nullopt;
  const std::vector<LoopHolder> holders =
      holders_of(process, fmt::format("__gufunc__.{}", body_symbol));

  // Of the candidates that call no other candidate, take the last that Numba began to compile
  // before the loop's body. Serial numbers alone are not enough, because cached code keeps those of
  // the run that compiled it.
  const LoopHolder* best = nullptr;
  for (const LoopHolder& holder : holders) {
    if (holder.function.serial > body->serial) continue;
    if (std::ranges::any_of(holders, std::bind_front(&LoopHolder::calls, &holder))) continue;
    if (best == nullptr || holder.function.serial >= best->function.serial) best = &holder;
  }
  if (best == nullptr) return std::nullopt;

  EnclosingFunction enclosing{.name = best->function.name, .module = best->function.module};
  const CodeRegion& region = *best->region;
  if (const auto lines = region.image->locations_at(region.image_start); !lines.empty()) {
    enclosing.file = lines.front().file;
    enclosing.function_line = lines.front().function_line;
  }
  return enclosing;
}

}  // namespace hotline
