#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/bounded_cache.h"
#include "process/process.h"
#include "runtimes/call.h"
#include "runtimes/julia/statement_slots.h"
#include "runtimes/runtime.h"

namespace hotline::julia {

// Gives each top-level statement in a stack a frame at its true line, whether Julia is compiling,
// interpreting or running it. The line is in the stack itself, so it is as exact as the frames
// with either sampler. One serves one process.
class TopLevelStatements {
 public:
  void weave(const Process& process, std::string_view share_folder, const UnwoundSample& sample,
             CallStack& stack);

 private:
  static constexpr size_t cached_statements = 4096;

  std::optional<StatementSlots> slots_in(const Process& process, const StackFrame& caller);
  // The statement that `caller` has passed on. Null if it has none, or none with a file.
  SharedCall statement_of(const Process& process, std::string_view share_folder,
                          const UnwoundSample& sample, const StackFrame& caller);

  // By image and call site.
  BoundedCache<std::pair<uint64_t, ImageAddress>, std::optional<StatementSlots>> slots_{64};
  // By the address of the file's name, which Julia never frees, and line.
  BoundedCache<std::pair<Address, uint32_t>, SharedCall> statements_{cached_statements};
  BoundedCache<Address, std::string> file_names_{cached_statements};
  // By the compiled call and its statement.
  BoundedCache<std::pair<SharedCall, SharedCall>, SharedCall> corrected_{cached_statements};
};

}  // namespace hotline::julia
