#pragma once

#include <string_view>

#include "base/bounded_cache.h"
#include "runtimes/call.h"

namespace hotline::julia {

// Whether a function of libjulia-internal only passes a call on: dispatch, the interpreter of
// top-level code, the start of a task. The compiler and the collector are not among them.
bool is_plumbing(std::string_view function);

// Hides the frames that are internal only by their place in a stack.
class StackTidier {
 public:
  void tidy(CallStack& stack);

 private:
  void hide(StackFrame& frame);
  void hide_start_up(CallStack& stack);
  void hide_keyword_sorters(CallStack& stack);

  BoundedCache<SharedCall, SharedCall> hidden_{4096};
};

}  // namespace hotline::julia
