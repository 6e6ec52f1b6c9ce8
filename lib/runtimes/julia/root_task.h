#pragma once

#include <cstddef>
#include <optional>

#include "process/process.h"
#include "sampling/event.h"

namespace hotline::julia {

// Reads the stack of the root task, which runs the script, while that waits for other tasks. No
// sample shows it then, if the main thread has switched to one of those.
class RootTask {
 public:
  static constexpr size_t max_stack = size_t{256} << 10;

  // Call for libjulia and libjulia-internal.
  void find_variables_in(const CodeRegion& library);

  // Its registers and stack, as if it were a sleeping thread. Nothing unless it waits.
  std::optional<Sample> read(const Process& process);

 private:
  // The addresses of three variables of Julia's.
  struct Variables {
    Address thread_states;   // jl_all_tls_states
    Address state_offset;    // jl_task_ptls_offset
    Address gc_root_offset;  // jl_task_gcstack_offset
  };

  Address find_task(const TargetMemory& memory) const;

  Variables variables_;
  Address gc_roots_;  // Of the task's pointer to its innermost frame of GC roots.
  Timestamp next_search_;
};

}  // namespace hotline::julia
